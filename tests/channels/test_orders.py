"""Every channel gives each order whole, and follows it to its end."""

import pytest

from tests.support.markets import FOREIGN, SECOND


def test_an_order_is_followed_to_its_end(market, time):
    market.poll()
    made_at = time()
    ids = {fate: market.account.order("MUG") for fate in ("shipped", "cancelled", "out_of_stock")}
    lost = market.account.order("MUG")
    assert {(line.state, line.made_at) for line in market.poll()} == {("open", made_at)}

    time.advance(hours=5)
    market.poll()
    time.advance(minutes=5)
    market.account.ship(ids["shipped"])
    market.account.cancel(ids["cancelled"])
    market.account.cancel(ids["out_of_stock"], out_of_stock=True)
    market.account.ship(lost)
    market.account.cancel(lost)

    lines = market.poll()
    assert {line.order: line.state for line in lines} == {
        **{id: fate for fate, id in ids.items()},
        lost: "shipped",
    }
    assert {line.shipped_at for line in lines} <= {None, time()}


def test_orders_come_whole_and_only_from_the_configured_warehouses(market):
    market.account.order("MUG", 2, SECOND, also={"TEE": 1})
    market.account.order("CAP", 1, FOREIGN)

    lines = market.poll()

    assert {line.warehouse for line in lines} == {SECOND}
    assert sorted(line.offer for line in lines for _ in range(line.quantity)) == sorted(
        map(market.account.offer, ["MUG", "MUG", "TEE"])
    )


def test_the_first_poll_finds_orders_that_have_long_been_open(market, time):
    market.account.order("MUG")
    time.advance(days=50)
    market.account.order("MUG")
    time.advance(days=10)

    market.poll()

    assert market.units("open") == 2


def test_a_flood_of_orders_is_read_whole(market, time):
    market.poll()
    ids = [market.account.order("MUG") for _ in range(1050)]
    market.poll()
    assert market.units("open") == 1050

    time.advance(minutes=10)
    market.poll()
    for id in ids:
        market.account.ship(id)
    market.poll()
    assert market.units("shipped") == 1050


@pytest.mark.parametrize("days", [3, 29, 70])
def test_no_order_is_missed_across_an_outage(market, time, days):
    before = market.account.order("MUG")
    time.advance(minutes=10)
    market.poll()
    time.advance(hours=1)
    market.account.cancel(before)
    market.account.ship(market.account.order("TEE", 2))
    for _ in range(days):
        market.account.order("CAP")
        time.advance(days=1)

    market.poll()

    assert [market.units(state) for state in ("cancelled", "shipped", "open")] == [1, 2, days]


def test_the_end_of_an_order_open_for_weeks_is_seen(market, time):
    ids = [market.account.order("MUG") for _ in range(3)]
    market.poll()
    time.advance(days=45)
    market.poll()
    for id in ids:
        market.account.cancel(id)

    market.poll()

    assert market.units("cancelled") == 3


def test_a_quiet_poll_takes_few_requests_however_many_orders_are_open(market, time):
    for _ in range(300):
        market.account.order("MUG")
    time.advance(days=2)
    market.poll()
    before = market.account.requests["orders"]
    time.advance(seconds=30)

    market.poll()

    assert market.account.requests["orders"] - before <= 3


def test_an_unknown_status_holds_its_unit_and_is_named(market):
    market.account.set_status(market.account.order("MUG"), "teleported")

    (line,) = market.poll()

    assert line.state == "open"
    assert "teleported" in line.unknown_status
    assert "teleported" in market.findings("warning")[0]


def test_nothing_of_the_buyer_leaves_the_channel(market):
    replies = []
    market.account.on_exchange = lambda request, response: replies.append(response.body)
    market.account.order("MUG")

    lines = market.poll()

    assert b"Sandbox Buyer" in b"".join(replies)
    assert "Sandbox" not in repr(lines)
