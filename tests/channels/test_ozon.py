import json

import pytest

from app.channels.outcomes import Accepted, ItemRefused, Postponed, Suspected, Unanswered
from app.net.failures import AccountRefused, SlowDown, TryAgain
from tests.support.markets import MAIN, SECOND, Market


@pytest.fixture
def way():
    return "ozon"


def row(offer, *errors, updated=False):
    return {"offer_id": offer, "warehouse_id": MAIN, "updated": updated, "errors": list(errors)}


@pytest.mark.parametrize(
    ("status", "message", "failure", "mend"),
    [
        (404, "Invalid Api-Key, please contact support", AccountRefused, "api_key"),
        (403, "Offer not signed", AccountRefused, "terms"),
        (401, "Api-key is deactivated", AccountRefused, "new key"),
        (403, "Api-Key is missing a required role", AccountRefused, "roles Product"),
        (403, "Key is restricted to specific IP", AccountRefused, "address"),
        (401, "Words never seen before", AccountRefused, "expired"),
        (400, "Client-Id header value should be positive", AccountRefused, "client_id"),
        (404, "method is not allowed", AccountRefused, "base_url"),
        (429, "You have reached request rate limit", SlowDown, "requests_per_minute"),
        (500, "Circle is open", SlowDown, "some minutes"),
        (409, "Conflict", TryAgain, ""),
        (503, "Unavailable", TryAgain, ""),
    ],
)
def test_an_error_is_classed_by_its_text_then_its_status(market, status, message, failure, mend):
    market.account.fail("error", "write", status=status, message=message)

    with pytest.raises(failure) as raised:
        market.write({"MUG": 1})

    assert f"HTTP {status}: {message}" in str(raised.value)
    assert mend in str(raised.value)


@pytest.mark.parametrize(
    ("errors", "outcome"),
    [
        ([{"code": "too_many_requests"}], Postponed()),
        ([{"code": "Stock is updated too frequently"}], Postponed()),
        ([{"code": "X", "message": "stock is updated too frequently"}], Postponed()),
        ([{"code": "product_is_not_created"}], ItemRefused("product_is_not_created")),
        ([{"code": "NEW", "message": "Its text"}], ItemRefused("NEW: Its text")),
        ([{"code": "TOO_MANY_REQUESTS"}, {"code": "B"}], ItemRefused("TOO_MANY_REQUESTS; B")),
    ],
)
def test_an_item_with_errors_is_not_accepted_even_if_called_updated(market, errors, outcome):
    market.answer("write", 200, {"result": [row("MUG", *errors, updated=True)]})

    assert market.write({"MUG": 1}).outcomes == [outcome]


def test_rows_are_matched_by_name_and_only_a_yes_confirms(market):
    market.answer("write", 200, {"result": [row("CAP", updated=True), row("MUG")]})

    outcomes = market.write({"MUG": 1, "TEE": 1, "CAP": 1}).outcomes

    assert outcomes == [Unanswered(), Unanswered(), Accepted()]


def test_an_item_written_too_soon_waits_out_its_cooldown(sandbox):
    market = Market(sandbox, "ozon", item_cooldown=30)
    market.write({"MUG": 1})

    assert market.write({"MUG": 2, "TEE": 2}).outcomes == [Postponed(), Accepted()]


def test_a_400_that_names_a_row_costs_only_that_row(market):
    market.account.refuse("TEE", "400 named")

    first, second, third = market.write({"MUG": 1, "TEE": 1, "CAP": 1}).outcomes

    assert (first, third) == (Postponed(0), Postponed(0))
    assert second == ItemRefused("HTTP 400: Request validation error: invalid Stocks[1]")


def test_a_400_that_names_no_row_makes_all_suspects(market):
    market.account.refuse("TEE", "400")

    outcomes = market.write({"MUG": 1, "TEE": 1}).outcomes

    assert outcomes == [Suspected("HTTP 400: Request validation error")] * 2


def test_archived_products_are_no_offers_but_are_counted(market):
    market.account.archive("TEE")

    assert [each.offer for each in market.read("catalogue")] == ["MUG", "CAP"]
    assert "Archived products take no stock and are left out: 1." in market.findings("ok")


def test_a_next_page_without_a_cursor_is_a_failure(market):
    market.answer("orders", 200, {"postings": [], "has_next": True, "cursor": ""})

    with pytest.raises(TryAgain, match="no cursor"):
        market.poll()


def test_a_repeated_cursor_is_a_failure(market):
    body = {"result": {"items": [{"offer_id": "MUG"}], "last_id": "same"}}
    market.account.fail("error", "catalogue", status=200, body=body)

    with pytest.raises(TryAgain, match="cursor twice"):
        market.read("catalogue")


def test_a_catalogue_that_breaks_off_is_not_taken_for_a_short_one(market):
    market.account.list_offers([f"SKU-{number}" for number in range(1500)])
    market.account.fail("empty", "catalogue", after=1)

    with pytest.raises(TryAgain, match="broke off after 1,000"):
        market.read("catalogue")


def test_a_warehouse_that_is_paused_or_in_a_new_status_is_remarked_on_and_written(market):
    rows = [
        {"warehouse_id": MAIN, "status": "shiny"},
        {"warehouse_id": SECOND, "status": "created", "pause_at": "2026-11-02T09:00:00Z"},
    ]
    body = {"warehouses": rows, "has_next": False}
    market.account.fail("error", "other", times=1, status=200, body=body)

    shiny, paused = market.findings("warning")

    assert "shiny" in shiny
    assert "paused" in paused
    assert not any(each.problem for each in market.warehouses.values())


def test_a_filter_that_loses_postings_is_found_out(market):
    market.account.order("MUG")
    market.account.fail("empty", "orders", after=3)

    assert "by its last change" in market.findings("warning")[0]


def test_a_split_posting_counts_once_even_if_no_filter_finds_its_children(market, time):
    def hide_children(request, response):
        if b"last_changed_status_date" in request.body:
            page = json.loads(response.body)
            page["postings"] = [p for p in page["postings"] if not p["parent_posting_number"]]
            response.body = json.dumps(page).encode()

    parent = market.account.order("MUG", 3)
    time.advance(hours=1)
    market.poll()
    children = market.account.split(parent)
    market.account.on_exchange = hide_children

    states = {line.order: line.state for line in market.poll()}

    assert states == {parent: "cancelled", **dict.fromkeys(children, "open")}
    assert market.units("open") == 3


def test_a_change_that_the_filter_missed_is_found_by_rereading_the_posting(market, time):
    id = market.account.order("MUG")
    market.poll()
    time.advance(days=2)
    market.poll()
    market.account.cancel(id)
    market.account.fail("empty", "orders", times=2)

    assert [(line.order, line.state) for line in market.poll()] == [(id, "cancelled")]


def test_a_posting_that_ozon_has_forgotten_does_not_fail_the_poll(market, time):
    market.account.order("MUG")
    time.advance(days=2)
    market.poll()
    market.account.fail("error", "orders", after=2, status=404, message="Unknown posting number")
    new = market.account.order("TEE")

    assert [line.order for line in market.poll()] == [new]


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("awaiting_deliver", "open"),
        ("arbitration", "open"),
        ("not_accepted", "open"),
        ("acceptance_in_progress", "shipped"),
        ("client_arbitration", "shipped"),
    ],
)
def test_statuses_fall_into_their_classes(market, status, state):
    market.account.set_status(market.account.order("MUG"), status)

    assert [(line.state, line.unknown_status) for line in market.poll()] == [(state, None)]


def test_a_posting_with_no_time_and_one_offer_twice_gives_one_line(market, time):
    posting = {
        "posting_number": "1-1",
        "status": "awaiting_approve",
        "in_process_at": None,
        "delivery_method": {"warehouse_id": MAIN},
        "products": [{"offer_id": "MUG", "quantity": 1}, {"offer_id": "MUG", "quantity": 2}],
    }
    market.answer("orders", 200, {"postings": [posting], "has_next": False})

    assert [(line.quantity, line.made_at) for line in market.poll()] == [(3, time())]


def test_a_key_that_cannot_write_is_found_out_without_a_write(market):
    market.account.denied_lanes.add("write")

    assert ["cannot write stock" in each for each in market.findings("error")] == [True]
    assert market.account.write_requests == 0


def test_a_key_that_may_not_ask_for_its_expiry_has_none(market):
    market.account.denied_lanes.add("other")

    assert market.channel.key_expiry() is None


def test_all_lanes_together_stay_under_fifty_requests_a_second(sandbox):
    limits = Market(sandbox, "ozon", requests_per_minute=80).channel.limits

    assert limits.per_minute["write"] == 80
    assert sum(limits.per_minute.values()) < 50 * 60
