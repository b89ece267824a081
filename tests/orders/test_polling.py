import pytest

from app.db import jobs
from app.db.engine import transaction
from app.db.jobs import Job
from app.db.tables import metadata
from app.jobs import dispatch
from app.sandbox.orders import BUYER_ADDRESS, BUYER_NAME, BUYER_PHONE
from tests.support.commands import command
from tests.support.trade import connect, open_shop, reported, waits


@pytest.mark.parametrize("cancel_returns_unit", [True, False])
def test_an_order_stays_subtracted_until_it_is_cancelled(shop, wms, ozon, cancel_returns_unit):
    other = connect(shop, "other")
    ozon.cancel_returns_unit = cancel_returns_unit
    open_shop(shop, {"MUG": 5}, ozon, other)

    order = ozon.order("MUG", 2)
    wms.set("MUG", 4)
    shop.cycle()
    assert (ozon.stock("MUG"), other.stock("MUG")) == (2, 2)

    with transaction() as db:
        jobs.request(db, Job("sync", "wms"), thorough=True)  # As `sync --full` does.
    shop.drain()
    assert other.writes("MUG") == [5, 2, 2]

    ozon.cancel(order)
    shop.cycle()
    assert (ozon.stock("MUG"), other.stock("MUG")) == (4, 4)


def test_the_last_unit_sold_on_any_marketplace_goes_to_zero_on_the_others(shop, wms, ozon):
    accounts = {
        "A": ozon,
        "B": connect(shop, "other"),
        "C": connect(shop, "wb", "wildberries"),
        "D": connect(shop, "yandex", "yandex_market"),
    }
    stock = dict.fromkeys(accounts, 1)
    open_shop(shop, stock, *accounts.values())
    wms.fail("error")

    for sku, seller in accounts.items():
        seller.order(sku)
        shop.poll()
        shop.drain()
        stock[sku] = 0
        assert [account.stocks() for account in accounts.values()] == [stock] * 4

    stored = str([shop.rows(f"SELECT * FROM {table}") for table in metadata.tables])
    assert not [each for each in (BUYER_NAME, BUYER_PHONE, BUYER_ADDRESS) if each in stored]


def test_orders_over_many_pages_and_overlapping_polls_count_once(shop, ozon):
    open_shop(shop, {"MUG": 300}, ozon)
    for _ in range(230):
        ozon.order("MUG")

    ozon.fail("error", lane="orders", after=1, times=1)
    shop.poll()
    assert shop.value("SELECT count(*) FROM order_lines") == 0

    shop.cycle()
    shop.cycle()
    assert ozon.writes("MUG") == [300, 70]


def test_what_happened_while_the_service_was_down_is_read_before_any_write(shop, wms, ozon, clock):
    open_shop(shop, {"MUG": 9}, ozon)
    cancelled = ozon.order("MUG", 1)
    shop.cycle()

    clock.advance(hours=1)
    ozon.cancel(cancelled)
    ozon.order("MUG", 4)
    wms.set("MUG", 10)
    clock.advance(days=2)
    shop.sync()
    shop.push()
    shop.cycle()

    assert ozon.writes("MUG") == [9, 8, 6]


def test_orders_already_open_are_read_before_the_first_write(shop, ozon, clock):
    shop.stock_up({"MUG": 5}, ozon)
    ozon.order("MUG", 2)
    clock.advance(days=3)

    shop.read_catalogues()
    shop.sync()
    shop.read_back()
    shop.push()
    shop.cycle()

    assert ozon.writes("MUG") == [3]


def test_the_open_orders_of_a_warehouse_that_appears_later_are_read(shop, clock):
    ozon = connect(shop, "ozon", warehouses=[1, 2])
    shop.stock_up({"MUG": 5}, ozon)
    ozon.order("MUG", 2, warehouse=2)
    ozon.close_warehouse(2)
    ozon.warehouses.remove(2)
    clock.advance(hours=1)
    shop.cycle()
    assert ozon.stock("MUG") == 5

    ozon.warehouses.append(2)
    ozon.open_warehouse(2)
    clock.advance(minutes=6)
    shop.cycle()

    assert ozon.stock("MUG") == 3
    assert ozon.writes("MUG", warehouse=2) == [3]


def test_a_split_posting_counts_once(shop, wms, ozon, clock):
    open_shop(shop, {"MUG": 5}, ozon, figure="free")
    order = ozon.order("MUG", 3)
    wms.set("MUG", 2)
    clock.advance(hours=1)
    shop.cycle()

    ozon.split(order)
    shop.cycle()

    assert set(ozon.writes("MUG")[1:]) == {2}


def test_an_order_cancelled_between_two_polls_gives_its_unit_back(shop, ozon):
    ozon.cancel_returns_unit = False
    open_shop(shop, {"MUG": 5}, ozon)

    ozon.cancel(ozon.order("MUG"))
    shop.cycle()

    assert ozon.stock("MUG") == 5


def test_with_orders_unreadable_nothing_rises_there_and_the_others_go_on(shop, wms, ozon):
    other = connect(shop, "other")
    open_shop(shop, dict.fromkeys(["UP", "SOLD", "DOWN", "GONE"], 10), ozon, other)

    ozon.order("SOLD", 4)
    wms.update({"UP": 20, "SOLD": 9, "DOWN": 9, "GONE": 0})
    ozon.fail("error", lane="orders")
    shop.cycle()
    assert list(dispatch.top_up(shop.settings, ["ozon"])) == []  # It asks for a read-back instead.
    shop.drain()

    assert ozon.stocks() == {"UP": 10, "SOLD": 6, "DOWN": 9, "GONE": 0}
    assert other.stocks() == wms.stock
    assert waits("UP") == ["orders_unreadable"]


def test_a_channel_can_opt_out_of_orders(shop):
    ozon = connect(shop, "ozon", orders=False)
    open_shop(shop, {"MUG": 5}, ozon)

    ozon.order("MUG")
    shop.cycle()
    shop.read_back()
    shop.drain()

    assert ozon.requests["orders"] == 0
    assert ozon.stock("MUG") == 4
    assert [row.kind for row in reported("differences")] == ["unexplained"]


def test_an_order_that_never_ends_is_reported_and_can_be_released(shop, ozon, clock):
    open_shop(shop, {"MUG": 5}, ozon)
    forgotten, odd = ozon.order("MUG"), ozon.order("MUG", 2)
    ozon.set_status(odd, "teleported")
    clock.advance(days=8)
    shop.cycle()
    assert [(row.order, row.kind) for row in reported("orders")] == [
        (forgotten, "long_open"),
        (odd, "unknown_status"),
    ]

    assert command("release", "--order", forgotten).exit_code == 0
    shop.cycle()

    assert ozon.stock("MUG") == 3
    assert command("release", "--order", forgotten).exit_code == 1


def test_a_renamed_channel_keeps_its_holds_and_counts_its_orders_once(shop, ozon):
    open_shop(shop, {"MUG": 5, "CUP": 5}, ozon)
    command("hold", "CUP", "--channel", "ozon")
    ozon.order("MUG", 2)
    shop.cycle()

    shop.config["channels"]["main"] = shop.config["channels"].pop("ozon")
    shop.save()
    shop.cycle()

    assert (ozon.writes("MUG"), ozon.writes("CUP")) == ([5, 3], [5, 0])
    assert reported("removed") == []
