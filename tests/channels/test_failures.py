"""Every channel tells a failure from an answer, and says which kind it is."""

import pytest

from app.channels.outcomes import (
    Accepted,
    Unanswered,
    WarehouseRefused,
)
from app.net.failures import AccountRefused, SlowDown, TryAgain
from app.settings.timers import Timers
from tests.support.markets import MAIN, SECOND, Market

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


def test_a_closed_warehouse_is_refused_alone_and_listed_with_its_problem(ready):
    ready.account.close_warehouse(MAIN)

    (outcome,) = ready.write({"MUG": 1}).outcomes

    assert isinstance(outcome, WarehouseRefused)
    assert f"warehouse {MAIN}" in outcome.reason
    assert list(ready.write({"MUG": 1}, SECOND).outcomes) == [Accepted()]
    assert [each.id for each in ready.read("warehouses") if each.problem] == [MAIN]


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
