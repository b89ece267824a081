from dataclasses import replace

import pytest

from app.jobs import push
from app.jobs.account import Account
from tests.support.shop import skus

SHORT_CALLS = {"call": "500ms", "silence": "500ms"}


@pytest.fixture
def mug(shop, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    shop.cycle()


def change(shop, stock):
    shop.wms.update(stock)
    shop.sync()


def write_gate(shop):
    return shop.rows("SELECT *, blocked_until - now() AS wait FROM gates WHERE lane = 'write'")[0]


def test_the_most_urgent_go_first_and_the_longest_waiting_are_not_starved(shop, ozon):
    shop.stock_up({"SOLD": 5, "LOW": 5, "FELL": 9, "BACK": 0, "ROSE": 1}, ozon)
    shop.cycle()
    shop.stock_up({"OLDEST": 99}, ozon)
    shop.read_catalogues()
    shop.sync()
    shop.stock_up(skus(300, quantity=1), ozon)
    shop.read_catalogues()
    shop.read_back()
    change(shop, {"SOLD": 0, "LOW": 1, "FELL": 8, "BACK": 7, "ROSE": 2})

    shop.push()

    sent = [item.sku for item in ozon.log[-1].items]
    assert len(sent) == 100
    assert {"SOLD", "LOW", "FELL", "BACK", "ROSE", "OLDEST"} <= set(sent)


def test_urgency_runs_from_sold_out_to_loading(shop, ozon):
    shop.stock_up({"SOLD": 5, "FELL": 9, "BACK": 0, "ROSE": 1}, ozon)
    shop.cycle()
    shop.stock_up({"NEW": 1}, ozon)
    shop.read_catalogues()
    shop.sync()
    shop.read_back()

    change(shop, {"SOLD": 0, "FELL": 8, "BACK": 7, "ROSE": 2})

    waiting = shop.rows("SELECT offer FROM listings ORDER BY urgency")
    assert [row.offer for row in waiting] == ["SOLD", "FELL", "BACK", "ROSE", "NEW"]


def test_a_refused_item_is_parked_and_tried_ever_more_rarely(shop, ozon, clock):
    shop.stock_up(skus(100), ozon)
    ozon.refuse("SKU-000042", "PRODUCT_HAS_NOT_BEEN_TAGGED_YET")
    shop.cycle()
    assert len(ozon.stocks()) == 99
    assert "PRODUCT_HAS_NOT_BEEN_TAGGED_YET" in shop.listing("SKU-000042").refusal

    tries = []
    for minutes in (59, 2, 61, 60):
        clock.advance(minutes=minutes)
        shop.sweep()
        shop.cycle()
        tries.append(ozon.write_requests)
    assert tries == [1, 2, 2, 3]

    ozon.allow("SKU-000042")
    change(shop, {"SKU-000042": 4})
    shop.drain()
    assert (ozon.stock("SKU-000042"), shop.listing("SKU-000042").refusal) == (4, None)


def test_a_figure_beyond_the_maximum_is_parked_and_never_capped(shop, sandbox):
    ozon = shop.connect("ozon", sandbox.ozon(requests_per_minute=None), rules={"cap": 10})
    shop.stock_up({"MUG": 4601234567890}, ozon)

    shop.cycle()

    assert ozon.write_requests == 0
    assert shop.listing("MUG").refusal


@pytest.mark.usefixtures("mug")
def test_a_write_whose_reply_was_lost_is_unknown(shop, ozon):
    ozon.fail("lose_reply", lane="write", times=1)
    change(shop, {"MUG": 3})
    shop.push()
    assert ozon.stock("MUG") == 3

    change(shop, {"MUG": 5})
    shop.drain()

    assert ozon.writes("MUG") == [5, 3, 5]


def test_a_timed_out_write_that_lands_after_a_confirmed_one_is_overwritten(shop, ozon, clock):
    shop.configure(timers=SHORT_CALLS)
    shop.stock_up({"MUG": 5}, ozon)
    late = ozon.fail("hold", lane="write", times=1)
    shop.cycle()
    change(shop, {"MUG": 0})
    shop.drain()
    assert shop.listing("MUG").confirmed == 0

    late.release()
    assert ozon.stock("MUG") == 5
    clock.advance(minutes=5, seconds=1)
    shop.sweep()
    shop.poll()
    shop.sync()
    shop.push()

    assert ozon.stock("MUG") == 0


@pytest.mark.usefixtures("mug")
@pytest.mark.parametrize("part", ["headers", "body"])
def test_a_reply_that_drips_is_cut_at_the_deadline(shop, ozon, part):
    shop.configure(timers={"call": "500ms"})
    ozon.fail("drip", lane="write", part=part, interval=0.1)
    change(shop, {"MUG": 3})

    assert shop.push() == 0

    assert shop.listing("MUG").confirmed is None
    assert write_gate(shop).failures == 1


@pytest.mark.usefixtures("mug")
@pytest.mark.parametrize("fault", ["empty", "garbage", "cut"])
def test_an_empty_success_confirms_nothing(shop, ozon, fault):
    ozon.fail(fault, lane="write")
    change(shop, {"MUG": 3})

    shop.push()

    assert (shop.listing("MUG").confirmed, write_gate(shop).failures) == (None, 1)


def test_a_row_missing_from_the_reply_is_sent_again(shop, ozon, clock):
    shop.stock_up(skus(3), ozon)
    ozon.fail("missing_rows", lane="write", times=1, skus=["SKU-000001"])
    shop.cycle()

    clock.advance(seconds=2)
    shop.drain()

    assert [item.sku for item in ozon.log[1].items] == ["SKU-000001"]


def test_a_bad_key_is_not_retried_until_its_slow_check(shop, ozon, clock, mug):
    ozon.revoke_key()
    change(shop, {"MUG": 3})
    for _ in range(4):
        shop.push()
    assert (ozon.write_requests, write_gate(shop).cause) == (2, "refused")

    ozon.restore_key()
    clock.advance(minutes=5, seconds=1)
    shop.cycle()

    assert (ozon.stock("MUG"), write_gate(shop).cause) == (3, None)


def test_three_failures_close_the_gate_for_longer_each_time(shop, ozon, clock, mug):
    ozon.fail("error", lane="write")
    change(shop, {"MUG": 3})
    shop.drain()
    assert ozon.write_requests == 1 + 3

    closings = []
    for _ in range(5):
        closings.append(write_gate(shop).wait)
        clock.advance(seconds=closings[-1].total_seconds() + 1)
        shop.cycle()

    assert [round(wait.total_seconds(), -1) for wait in closings] == [30, 60, 120, 180, 180]
    assert ozon.write_requests == 1 + 3 + 5


def test_a_429_is_obeyed_counts_no_try_and_is_not_cut_short_by_a_person(shop, ozon, clock, mug):
    ozon.fail("throttle", lane="write", times=1, retry_after=900)
    change(shop, {"MUG": 3})
    shop.drain()
    assert (write_gate(shop).cause, write_gate(shop).failures) == ("throttled", 0)

    shop.configure(channels={"ozon": {"read_back_interval": "2h"}})
    clock.advance(seconds=890)
    shop.cycle()
    assert ozon.write_requests == 2

    clock.advance(seconds=20)
    shop.cycle()
    assert ozon.stock("MUG") == 3


def test_a_listing_waits_out_its_cooldown_and_then_gets_the_newest_figure(shop, ozon, clock):
    shop.configure(channels={"ozon": {"item_cooldown": "30s"}})
    shop.stock_up({"MUG": 5}, ozon)
    for quantity in (5, 4, 3):
        shop.wms.set("MUG", quantity)
        shop.cycle()

    clock.advance(seconds=31)
    shop.cycle()

    assert ozon.writes("MUG") == [5, 3]


def test_an_unknown_warehouse_stops_that_warehouse_alone(shop, sandbox, clock):
    ozon = sandbox.ozon(warehouses=[1, 2], requests_per_minute=None, item_cooldown=0)
    shop.connect("ozon", ozon)
    shop.stock_up(skus(3), ozon)
    shop.cycle()

    ozon.close_warehouse(2)
    for quantity in (4, 3):
        change(shop, skus(3, quantity))
        shop.drain()
    assert (ozon.stocks(1), ozon.stocks(2)) == (skus(3, 3), skus(3, 5))
    assert {item.warehouse for item in ozon.log[-1].items} == {1}

    ozon.open_warehouse(2)
    clock.advance(minutes=5, seconds=1)
    shop.cycle()
    assert ozon.stocks(2) == skus(3, 3)


@pytest.mark.usefixtures("mug")
def test_a_subtask_past_its_lease_sends_nothing(shop, ozon):
    change(shop, {"MUG": 3})
    account = Account(shop.settings, "ozon")
    thawed = replace(push.claim(account), send_by=0)

    push.record(account, thawed, push.send(account, thawed))

    assert ozon.writes("MUG") == [5]
    shop.drain()
    assert ozon.writes("MUG") == [5, 3]


def test_a_reply_confirms_only_the_version_claimed(shop, ozon, clock, mug):
    change(shop, {"MUG": 3})
    account = Account(shop.settings, "ozon")
    old = push.claim(account)
    clock.advance(seconds=41)
    change(shop, {"MUG": 0})
    shop.cycle()

    push.record(account, old, push.send(account, old))
    shop.drain()

    assert ozon.writes("MUG") == [5, 0, 3, 0]


def test_at_most_three_calls_are_in_flight(shop, ozon):
    shop.stock_up(skus(500), ozon)
    for step in (shop.poll, shop.sync, shop.read_catalogues, shop.read_back):
        step()
    account = Account(shop.settings, "ozon")

    batches = [push.claim(account) for _ in range(4)]

    assert batches[3] is None
    assert len({claim.figure for batch in batches[:3] for claim in batch.claims}) == 300


def test_figures_planned_before_a_stall_wait_for_a_fresh_sync(shop, ozon, clock, mug):
    change(shop, {"MUG": 9})
    shop.wms.set("MUG", 2)
    clock.advance(hours=3)
    shop.poll()

    shop.push()
    shop.cycle()

    assert ozon.writes("MUG") == [5, 2]
