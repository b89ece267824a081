"""What the ledger counts on, from every channel."""

import subprocess
import sys

import pytest

from app.channels.outcomes import (
    Accepted,
    ItemRefused,
    Postponed,
    Suspected,
    Unanswered,
    WarehouseRefused,
)
from app.net.failures import AccountRefused, SlowDown, TryAgain
from app.settings.timers import Timers
from tests.support.markets import FOREIGN, MAIN, SECOND, Market

CALLS = {
    "write": lambda market: market.write({"MUG": 1}),
    "read_back": lambda market: market.read_back("MUG"),
    "catalogue": lambda market: market.read("catalogue"),
    "orders": lambda market: market.poll(),
    "other": lambda market: market.read("warehouses"),
}


@pytest.fixture
def ready(market):
    assert market.warehouses
    return market


def skus(count):
    return [f"SKU-{number}" for number in range(count)]


def test_written_figures_are_stored_and_read_back_by_warehouse(market):
    written = market.write({"MUG": 7, "TEE": 0})
    market.write({"MUG": 2}, SECOND)

    assert list(written.outcomes) == [Accepted(), Accepted()]
    assert market.account.stocks(MAIN) == {"MUG": 7, "TEE": 0}
    assert market.read_back("MUG", "TEE", "CAP") == {"MUG": 7, "TEE": 0}
    assert market.read_back("MUG", "TEE", warehouse=SECOND) == {"MUG": 2}


def test_read_back_gives_the_free_stock_without_reserves(market):
    market.write({"MUG": 7})
    market.account.order("MUG", 2)

    assert market.read_back("MUG") == {"MUG": 5}


def test_a_full_batch_of_the_largest_figure_takes_one_request(market):
    limits = market.channel.limits
    stock = dict.fromkeys(skus(limits.batch_size), limits.max_quantity)
    market.account.list_offers(stock)

    assert market.channel.fit(market.figures(stock)) == market.figures(stock)
    assert set(market.write(stock).outcomes) == {Accepted()}
    assert market.account.write_requests == 1
    assert market.account.stocks() == stock


def test_a_full_read_back_is_whole_though_every_warehouse_has_rows(market):
    stock = dict.fromkeys(skus(market.channel.limits.read_back_size), 3)
    market.account.list_offers(stock)
    for warehouse in market.account.warehouses:
        for sku in stock:
            market.account.set_stock(sku, 3 if warehouse == SECOND else 9, warehouse)

    assert market.read_back(*stock, warehouse=SECOND) == stock


def test_what_fits_in_a_request_lands_in_its_own_warehouse(market):
    waiting = [*market.figures({"MUG": 1}, SECOND), *market.figures({"MUG": 2, "TEE": 3})]
    while waiting:
        batch = market.channel.fit(waiting)
        assert batch[0] == waiting[0]
        market.channel.write(batch, market.warehouses)
        waiting = [figure for figure in waiting if figure not in batch]

    assert market.account.stocks(SECOND) == {"MUG": 1}
    assert market.account.stocks(MAIN) == {"MUG": 2, "TEE": 3}


def test_one_bad_item_is_blamed_and_nothing_unstored_is_called_accepted(market):
    market.account.refuse("TEE")

    good, bad = market.write({"MUG": 1, "TEE": 2}).outcomes

    assert isinstance(bad, ItemRefused | Suspected)
    assert bad.reason
    assert good == Accepted() if market.account.stock("MUG") else good in (Postponed(0), bad)
    assert not isinstance(good, ItemRefused)


def test_a_closed_warehouse_is_refused_alone_and_listed_with_its_problem(ready):
    ready.account.close_warehouse(MAIN)

    (outcome,) = ready.write({"MUG": 1}).outcomes

    assert isinstance(outcome, WarehouseRefused)
    assert f"warehouse {MAIN}" in outcome.reason
    assert list(ready.write({"MUG": 1}, SECOND).outcomes) == [Accepted()]
    assert [each.id for each in ready.read("warehouses") if each.problem] == [MAIN]


def test_an_offer_that_cannot_be_sent_is_objected_to(market):
    (figure,) = market.figures({"MUG": 1})

    assert market.channel.objection(figure) is None
    assert market.channel.objection(figure._replace(offer="X" * 300))


@pytest.mark.parametrize("count", [0, 100, 1001])
def test_the_catalogue_is_read_whole(sandbox, way, count):
    market = Market(sandbox, way, offers=[*skus(count), "GONE"])
    market.account.delist("GONE")

    offers = market.read("catalogue")

    assert [(each.offer, each.names[0]) for each in offers] == [
        (market.account.offer(sku), sku) for sku in skus(count)
    ]


def test_warehouses_are_read_whole(sandbox, way):
    market = Market(sandbox, way, warehouses=range(1, 206))

    assert [each.id for each in market.read("warehouses")] == list(range(1, 206))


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


@pytest.mark.parametrize("kind", ["error", "garbage", "cut", "lose_reply"])
def test_a_broken_reply_is_a_failure_on_every_lane(ready, kind):
    for lane, call in CALLS.items():
        ready.account.fail(kind, lane, times=1)
        with pytest.raises(TryAgain) as raised:
            call(ready)
        assert raised.value.maybe_applied


@pytest.mark.parametrize("body", [{}, {"result": {}}, {"status": "ERROR"}, "ok"], ids=str)
def test_a_200_of_another_shape_is_never_an_empty_page(ready, body):
    for lane, call in CALLS.items():
        ready.answer(lane, 200, body)
        with pytest.raises(TryAgain):
            call(ready)


def test_a_write_answered_with_no_rows_is_not_accepted(ready):
    ready.account.fail("empty", "write")

    if ready.channel.limits.confirms_items:
        assert ready.write({"MUG": 1}).outcomes == [Unanswered()]
    else:
        with pytest.raises(TryAgain):
            ready.write({"MUG": 1})


@pytest.mark.parametrize("kind", ["hang", "drip"])
def test_a_reply_that_never_ends_is_cut_at_the_deadline(ready, kind):
    ready.configure(Timers(call="100ms"))
    ready.account.fail(kind)

    with pytest.raises(TryAgain):
        ready.write({"MUG": 1})


def test_being_throttled_gives_the_wait_that_was_asked_for(ready):
    ready.account.fail("throttle", retry_after=17)

    for call in CALLS.values():
        with pytest.raises(SlowDown) as raised:
            call(ready)
        assert raised.value.wait_seconds == 17


@pytest.mark.parametrize("mishap", ["revoke_key", "rotate_key"])
def test_a_bad_key_is_refused_with_the_setting_that_mends_it(ready, mishap):
    getattr(ready.account, mishap)()

    for call in CALLS.values():
        with pytest.raises(AccountRefused, match=r"\b(api_key|in token)\b"):
            call(ready)


def test_a_new_key_keeps_the_account_and_another_seller_has_another(market, sandbox, way):
    before = market.channel.account
    market.account.rotate_key()
    market.configure()

    assert list(market.write({"MUG": 1}).outcomes) == [Accepted()]
    assert market.channel.account == before
    assert Market(sandbox, way).channel.account != before


def test_a_key_that_the_marketplace_quotes_back_is_masked(ready):
    ready.account.fail("error", status=500, message=f"{'x' * 280} {ready.account.key}\n\0")

    with pytest.raises(TryAgain) as raised:
        ready.write({"MUG": 1})

    assert "x ***" in str(raised.value)
    assert str(raised.value).isprintable()


def test_the_expiry_of_the_key_is_known(market):
    assert market.channel.key_expiry() == market.account.key_expires_at


def test_examining_a_sound_account_finds_no_fault_writes_nothing_and_is_not_throttled(sandbox, way):
    market = Market(sandbox, way, offers=skus(2500), requests_per_minute=300)
    market.account.order("SKU-1")

    assert {finding.level for finding in market.channel.examine(market.warehouses)} == {"ok"}
    assert all(market.account.requests[lane] for lane in ("catalogue", "read_back", "orders"))
    assert (market.account.write_requests, market.account.throttled) == (0, 0)


@pytest.mark.parametrize(("lane", "named"), [("orders", "Orders"), ("read_back", "Read-back")])
def test_examining_names_the_right_that_a_key_lacks(market, lane, named):
    market.account.denied_lanes.add(lane)

    assert market.findings("error")[0].startswith(f"{named}: ")


def test_orders_are_not_examined_where_they_are_switched_off(market):
    market.account.denied_lanes.add("orders")
    market.configure(orders=False)

    assert market.findings("error") == []


def test_reads_per_minute_replaces_the_limits_of_the_read_lanes_only(market):
    writes = market.channel.limits.per_minute["write"]
    market.configure(reads_per_minute=7)

    reads = dict.fromkeys(("orders", "catalogue", "read_back"), 7)
    assert market.channel.limits.per_minute == {"write": writes, **reads}


def test_opening_a_channel_imports_no_other_marketplace():
    program = """
import sys
from app.channels import open_channel
from app.settings.channels import OzonSettings
from app.settings.timers import Timers
table = dict(kind="ozon", client_id="1", api_key="made-up", base_url="http://127.0.0.1:1")
open_channel(OzonSettings(**table, warehouses=[dict(id=1, source="wms")]), Timers())
print([name for name in sys.modules if "wildberries" in name or "yandex" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
