import pytest

from app.db.engine import transaction
from app.net import gates
from tests.support.commands import command
from tests.support.shop import skus
from tests.support.trade import connect, day, open_shop, reported, set_rules, waits


def differences():
    return [(row.name, row.kind, row.desired, row.seen) for row in reported("differences")]


def read_back_twice(shop):
    """With a poll between, as it takes to judge a figure that is too low."""
    for _ in range(2):
        shop.read_back()
        shop.cycle()


@pytest.mark.parametrize("lists_zero_rows", [True, False])
def test_a_shop_already_in_sync_costs_no_writes(shop, ozon, lists_zero_rows):
    ozon.lists_zero_rows = lists_zero_rows
    stock = skus(1200) | {"NONE": 0}
    shop.stock_up(stock, ozon)
    for sku, quantity in stock.items():
        ozon.set_stock(sku, quantity)

    shop.cycle()

    # Only a row is the marketplace's word for a zero.
    assert [item.sku for write in ozon.log for item in write.items] == ["NONE"] * (
        not lists_zero_rows
    )


def test_read_back_keeps_to_the_limits(shop, sandbox):
    ozon = shop.connect("ozon", sandbox.ozon())
    shop.stock_up(skus(2500), ozon)
    for sku, quantity in skus(2500).items():
        ozon.set_stock(sku, quantity)

    shop.cycle()

    assert (ozon.requests["read_back"], ozon.throttled) == (3, 0)


def test_a_sell_out_does_not_wait_for_the_first_read_back(shop, wms, ozon):
    shop.stock_up({"MUG": 5, "CUP": 5}, ozon)
    shop.read_catalogues()
    shop.poll()
    shop.sync()

    wms.set("MUG", 0)
    shop.sync()
    shop.push()

    assert (ozon.stocks(), ozon.requests["read_back"]) == ({"MUG": 0}, 0)


def test_no_figure_waits_for_a_read_back_that_fails(shop, ozon):
    ozon.denied_lanes.add("read_back")

    open_shop(shop, {"MUG": 5}, ozon)

    assert ozon.stock("MUG") == 5


def test_a_figure_raised_by_hand_or_by_another_program_is_put_back_and_reported(shop, ozon):
    open_shop(shop, {"MUG": 5}, ozon)

    for figure in (8, 9):
        ozon.set_stock("MUG", figure)
        shop.read_back()
        shop.drain()
        assert ozon.stock("MUG") == 5

    assert differences()[0] == ("MUG", "more", 5, 9)
    assert sum(row.times for row in reported("differences")) == 2


def test_a_figure_lowered_by_an_order_not_yet_polled_is_not_raised(shop, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.order("MUG", 2)

    for _ in range(2):
        shop.read_back()
        shop.drain()
    assert waits("MUG") == ["shows_less"]
    read_back_twice(shop)

    assert ozon.writes("MUG") == [5, 3]
    assert differences() == []


def test_a_lower_figure_that_no_order_explains_is_put_back(shop, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.set_stock("MUG", 2)

    read_back_twice(shop)

    assert ozon.stock("MUG") == 5
    assert differences() == [("MUG", "less", 5, 2)]


def test_a_zero_set_by_hand_stays_until_the_source_changes_or_a_release(shop, wms, ozon):
    other = connect(shop, "other")
    open_shop(shop, {"MUG": 5, "CUP": 5}, ozon, other)
    shop.read_back()
    ozon.set_stock("MUG", 0)
    ozon.set_stock("CUP", 0)

    read_back_twice(shop)
    other.order("MUG")
    shop.cycle()
    assert ozon.stocks() == {"MUG": 0, "CUP": 0}
    assert other.stocks() == {"MUG": 4, "CUP": 5}

    wms.set("MUG", 7)
    command("release", "CUP")
    shop.cycle()
    assert ozon.stocks() == {"MUG": 6, "CUP": 5}


def test_a_zero_that_a_late_order_explains_is_no_hold(shop, ozon):
    open_shop(shop, {"MUG": 1}, ozon)
    shop.read_back()
    order = ozon.order("MUG")
    ozon.fail("empty", lane="orders")
    read_back_twice(shop)
    assert len(reported("holds")) == 1

    ozon.heal()
    shop.cycle()
    ozon.cancel(order)
    shop.cycle()

    assert ozon.stock("MUG") == 1
    assert differences() == []


def test_a_write_that_shows_late_is_no_difference(shop, wms, clock):
    ozon = connect(shop, "ozon", read_back_lag="2m")
    ozon.read_back_lag = 100
    open_shop(shop, {"MUG": 5}, ozon)
    wms.set("MUG", 3)
    shop.cycle()

    for _ in range(3):
        clock.advance(seconds=50)
        shop.cycle()
        shop.read_back()

    assert ozon.writes("MUG") == [5, 3]
    assert differences() == []


@pytest.mark.parametrize("kind", ["ozon", "wildberries"])
def test_a_write_that_was_accepted_and_not_applied_is_sent_again(shop, wms, clock, kind):
    account = connect(shop, "shop", kind, read_back_lag="2m")
    open_shop(shop, {"MUG": 5}, account)
    account.ignore_writes("MUG")
    wms.set("MUG", 0)
    shop.cycle()
    account.allow("MUG")
    assert account.stock("MUG") == 5

    # Wildberries vouches for no item, so its writes are checked without waiting for the sweep.
    clock.advance(minutes=3 if kind == "wildberries" else 61)
    shop.cycle()

    assert account.stock("MUG") == 0
    assert differences() == [("MUG", "more", 0, 5)]


def test_an_observed_warehouse_is_compared_day_by_day_and_then_goes_live(shop, wms, ozon, clock):
    clock.set(day(1, 12))
    live = connect(shop, "live")
    set_rules(shop, mode="observe")
    shop.stock_up({"MUG": 5, "CUP": 3}, ozon, live)
    ozon.set_stock("MUG", 5)
    ozon.set_stock("CUP", 3)
    shop.cycle()

    ozon.order("MUG", 2)
    ozon.set_stock("MUG", 5)  # The old tool copies the source.
    for number in (1, 2):
        clock.set(day(number, 14))
        shop.cycle()
    assert (ozon.write_requests, live.stock("MUG"), waits("MUG")) == (0, 3, ["observed"])
    assert [(row.day, row.name, row.kind) for row in reported("observed")] == [
        (day(number, 14).date(), "MUG", "more") for number in (2, 1)
    ]

    set_rules(shop, mode="live")
    shop.cycle()
    assert (ozon.writes("MUG"), ozon.writes("CUP")) == ([3], [])


def test_a_mended_key_is_noticed_though_every_listing_was_written_too_lately_to_judge(shop, ozon):
    shop.configure(channels={"ozon": {"read_back_lag": "2m"}})
    shop.stock_up({"MUG": 5}, ozon)
    shop.read_catalogues()
    ozon.revoke_key()
    shop.read_back()
    ozon.restore_key()
    shop.cycle()
    assert ozon.stock("MUG") == 5

    with transaction() as db:
        gates.reopen(db)
    shop.read_back()

    assert shop.rows("SELECT lane FROM gates WHERE cause IS NOT NULL") == []


def test_a_zero_that_someone_set_outlasts_a_change_in_a_warehouse_that_is_not_drawn_on(
    shop, sandbox, wms
):
    account = sandbox.ozon(requests_per_minute=None, item_cooldown=0)
    ozon = shop.connect("ozon", account, rules={"from": ["Main"]})
    shop.stock_up({("MUG", "Main"): 5, ("MUG", "Shop"): 2}, ozon)
    shop.cycle()
    shop.read_back()
    ozon.set_stock("MUG", 0)
    read_back_twice(shop)

    for warehouse, holds, shown in [("Shop", 1, 0), ("Main", 0, 4)]:
        wms.update({("MUG", warehouse): 4})
        shop.cycle()
        assert (shop.value("SELECT count(*) FROM holds"), ozon.stock("MUG")) == (holds, shown)
