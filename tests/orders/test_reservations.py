import pytest

from tests.support.commands import command
from tests.support.trade import connect, day, explained, open_shop


@pytest.fixture
def at(shop, ozon, clock):
    """Moves to a time, syncs, and gives the figure of MUG."""
    clock.set(day(1, 9))

    def sync_at(*moment):
        clock.set(day(*moment))
        shop.cycle()
        return ozon.stock("MUG")

    return sync_at


def reasons():
    return [(order.reason, order.until) for order in explained("MUG").orders]


def test_a_shipment_booked_next_morning_is_subtracted_exactly_once(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 5}, ozon)
    order = ozon.order("MUG")
    assert at(1, 17) == 4
    assert reasons() == [("not_shipped", None)]

    ozon.ship(order)
    assert at(1, 23) == 4
    assert reasons() == [("within_lag", day(2, 10))]

    wms.set("MUG", 4)
    assert at(2, 10, 1) == 4
    assert at(6, 10) == 4
    assert max(ozon.writes("MUG")[1:]) == 4


def test_an_offline_sale_does_not_pass_for_the_booking(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 2}, ozon)
    ozon.ship(ozon.order("MUG"))
    wms.set("MUG", 1)

    assert at(1, 18) == 0
    assert at(2, 9, 55) == 0


def test_a_shipment_that_is_never_booked_is_held_for_three_days(shop, ozon, at):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.ship(ozon.order("MUG"))

    assert at(4, 8) == 4
    assert reasons()[0][0] == "unmatched"
    assert at(4, 10) == 5


def test_no_order_is_released_while_the_source_cannot_be_read(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.ship(ozon.order("MUG"))
    wms.fail("error")

    assert at(6, 12) == 4


def test_a_shipment_may_be_booked_when_it_is_packed(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 5, "CUP": 5}, ozon, order_lag="15m")
    order = ozon.order("MUG", also={"CUP": 1})
    wms.set("CUP", 4)  # Too long before to be the booking.
    at(1, 10)
    wms.set("MUG", 4)
    at(1, 14)
    at(1, 17)
    ozon.ship(order)

    assert at(1, 17, 20) == 4
    assert ozon.stock("CUP") == 3


def test_a_fall_matches_a_shipped_order_before_an_older_open_one(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 5}, ozon, figure="free")
    older = ozon.order("MUG")
    at(1, 10)
    ozon.ship(ozon.order("MUG"))
    wms.set("MUG", 4)

    assert at(1, 11) == 3
    assert [order.order for order in explained("MUG").orders] == [older]


def test_a_fall_seen_before_its_order_still_matches_it(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 5}, ozon, figure="free")
    ozon.order("MUG")
    wms.set("MUG", 4)
    shop.sync()
    shop.sweep()

    assert at(1, 9, 5) == 3
    assert at(1, 9, 20) == 4


def test_an_order_from_before_the_first_read_is_held_only_for_the_lag(shop, ozon, at):
    shop.stock_up({"MUG": 4}, ozon)
    ozon.ship(ozon.order("MUG"))

    assert at(1, 20) == 3
    assert at(2, 10, 1) == 4


def test_an_order_cancelled_on_its_way_is_not_back_on_the_shelf(shop, ozon, at):
    open_shop(shop, {"MUG": 1}, ozon)
    order = ozon.order("MUG")
    ozon.ship(order)
    at(1, 10)
    ozon.cancel(order)

    assert at(1, 11) == 0


def test_a_unit_that_was_not_there_stays_off_sale_until_written_off(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 1, "CUP": 1}, ozon)
    ozon.cancel(ozon.order("MUG", also={"CUP": 1}), out_of_stock=True)
    at(1, 10)
    assert at(9, 10) == 0
    assert reasons() == [("shortage", None)]

    assert "Orders freed: 1" in command("release", "CUP").output
    wms.set("MUG", 0)
    at(9, 11)
    wms.set("MUG", 3)

    assert at(9, 12) == 3
    assert ozon.stock("CUP") == 1


def test_a_source_that_undoes_its_reserve_does_not_bring_back_a_missing_unit(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 1}, ozon, figure="free")
    order = ozon.order("MUG")
    wms.set("MUG", 0)
    at(1, 12)
    ozon.cancel(order, out_of_stock=True)
    at(1, 12, 1)
    wms.set("MUG", 1)

    assert at(1, 13) == 0


def test_a_fall_that_an_order_explains_is_no_write_off(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 2}, ozon, figure="free")
    ozon.cancel(ozon.order("MUG"), out_of_stock=True)
    at(1, 12)
    ozon.order("MUG")
    wms.set("MUG", 1)
    at(1, 13)

    assert reasons() == [("shortage", None)]


def test_a_late_change_to_a_long_forgotten_order_takes_no_fall(shop, wms, ozon, at):
    open_shop(shop, {"MUG": 5}, ozon, order_lag="15m")
    old = ozon.order("MUG")
    ozon.ship(old)
    wms.set("MUG", 4)
    at(1, 10)
    at(10, 9)
    shop.sweep()

    new = ozon.order("MUG")
    wms.set("MUG", 3)
    at(10, 10)
    ozon.set_status(old, "delivered")
    at(10, 11)
    ozon.ship(new)

    assert at(10, 12) == 3


def test_an_order_holds_only_the_stock_that_its_warehouse_draws_on(shop):
    north, south, both = (
        connect(shop, "-".join(names), rules={"from": names})
        for names in (["North"], ["South"], ["North", "South"])
    )
    open_shop(shop, {("MUG", "North"): 5, ("MUG", "South"): 3}, north, south, both)

    north.order("MUG", 2)
    shop.cycle()

    assert [each.stock("MUG") for each in (north, south, both)] == [3, 3, 6]
