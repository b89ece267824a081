import pytest

from app.jobs import controls
from tests.support.shop import skus


@pytest.fixture
def stocked(shop, ozon):
    shop.stock_up(skus(100), ozon)
    shop.cycle()


def zeros(account, warehouse=None):
    return sum(quantity == 0 for quantity in account.stocks(warehouse).values())


def approve(shop):
    controls.approve(shop.settings, who="test")
    shop.drain()


def guarded(shop):
    return shop.value("SELECT count(*) FROM stock WHERE guard IS NOT NULL")


@pytest.mark.usefixtures("stocked")
class TestEmptied:
    def test_vanished_and_zeroed_wait_together_while_the_rest_goes_through(self, shop, wms, ozon):
        wms.update(skus(31, quantity=0))
        wms.remove(*skus(15))
        wms.set("SKU-000099", 1)
        shop.cycle()
        assert (zeros(ozon), ozon.stock("SKU-000099")) == (0, 1)

        approve(shop)
        assert zeros(ozon) == 31

        wms.set("SKU-000099", 0)
        shop.cycle()
        assert zeros(ozon) == 32

    def test_thirty_percent_pass(self, shop, wms, ozon):
        wms.remove(*skus(30))
        shop.cycle()
        assert zeros(ozon) == 30

    def test_it_clears_when_the_rows_return(self, shop, wms, ozon):
        wms.remove(*skus(60))
        shop.cycle()
        assert guarded(shop) == 60

        wms.update(skus(60))
        shop.cycle()

        assert (guarded(shop), ozon.write_requests) == (0, 1)

    def test_an_export_cannot_crumble_a_little_at_a_time(self, shop, wms, ozon):
        for gone in (15, 30, 45, 60):
            wms.remove(*skus(gone))
            shop.cycle()
        assert (zeros(ozon), guarded(shop)) == (30, 30)

    def test_a_day_of_sell_outs_is_not_held(self, shop, wms, ozon, clock):
        for gone in (25, 45):
            clock.advance(minutes=61)
            wms.update(skus(gone, quantity=0))
            shop.cycle()
        assert zeros(ozon) == 45

    def test_orders_are_still_subtracted(self, shop, sandbox, wms, ozon):
        other = shop.connect("other", sandbox.ozon(offers=skus(100), requests_per_minute=None))
        wms.remove(*skus(60))
        shop.cycle()

        other.order("SKU-000001", 2)
        shop.cycle()

        assert ozon.stock("SKU-000001") == 3


@pytest.mark.usefixtures("stocked")
class TestSurge:
    def test_prices_read_as_stock_wait_while_decreases_go_through(self, shop, wms, ozon):
        wms.update(skus(50, quantity=1990))
        shop.stock_up({"SKU-000099": 1, "NEW": 2490}, ozon)
        shop.read_catalogues()
        shop.cycle()
        assert ozon.stocks() == skus(100) | {"SKU-000099": 1}

        approve(shop)
        assert ozon.stocks() == wms.stock

    def test_it_clears_when_the_figures_return(self, shop, wms, ozon):
        wms.update(skus(100, quantity=1990))
        shop.cycle()
        assert guarded(shop) == 100

        wms.update(skus(100, quantity=6))
        shop.cycle()

        assert (guarded(shop), ozon.writes("SKU-000001")) == (0, [5, 6])

    @pytest.mark.parametrize("delivery", [skus(19, quantity=5000), skus(100, quantity=14)])
    def test_an_ordinary_delivery_passes(self, shop, wms, ozon, delivery):
        wms.update(delivery)
        shop.cycle()
        assert ozon.stocks() == wms.stock


def test_a_shop_with_one_sku_can_sell_out(shop, wms, ozon):
    shop.stock_up({"MUG": 1}, ozon)
    shop.cycle()

    wms.set("MUG", 0)
    shop.cycle()

    assert ozon.writes("MUG") == [1, 0]


def test_a_small_warehouse_that_drops_out_of_the_export_is_held(shop, sandbox, wms):
    ozon = sandbox.ozon(warehouses=[1, 2], requests_per_minute=None, item_cooldown=0)
    shop.connect("ozon", ozon)
    first, second = shop.config["channels"]["ozon"]["warehouses"]
    first["from"], second["from"] = ["Main"], ["Shop"]
    shop.save()
    main = {(sku, "Main"): 5 for sku in skus(200)}
    shop.stock_up(main | {(sku, "Shop"): 1 for sku in skus(25)}, ozon)
    shop.cycle()

    wms.replace(main | {("SKU-000100", "Main"): 0})
    shop.cycle()

    assert (zeros(ozon, 1), zeros(ozon, 2), guarded(shop)) == (1, 175, 25)
