from datetime import timedelta

import pytest

from app.channels.outcomes import Accepted, ItemRefused, Postponed, Suspected, WarehouseRefused
from app.net.failures import AccountRefused, SlowDown, TryAgain
from tests.support.markets import FOREIGN, MAIN, SECOND, Market


@pytest.fixture(params=["yandex_market", "yandex_market with groups"])
def way(request):
    return request.param


@pytest.fixture
def grouped(sandbox):
    return Market(sandbox, "yandex_market with groups")


def refusal(message):
    return {"status": "ERROR", "errors": [{"code": "BAD_REQUEST", "message": message}]}


def order(**fields):
    return {
        "orderId": 1,
        "campaignId": 5,
        "status": "PROCESSING",
        "creationDate": "2026-12-01T10:00:00+03:00",
        "items": [{"offerId": "MUG", "count": 1}],
        **fields,
    }


@pytest.mark.parametrize(
    ("status", "failure", "mend"),
    [
        (401, AccountRefused, "api_key"),
        (403, AccountRefused, "business_id"),
        (423, AccountRefused, "support"),
        (420, SlowDown, "requests_per_minute"),
        (503, TryAgain, ""),
    ],
)
def test_an_error_is_classed_by_its_status(market, status, failure, mend):
    market.answer("write", status, refusal("Its words"))

    with pytest.raises(failure, match=f"HTTP {status}: Its words.*{mend}"):
        market.write({"MUG": 1})


@pytest.mark.parametrize("message", ["The request is too big", "Duplicate shop-sku MUG", "Other"])
def test_a_400_that_names_no_missing_offer_makes_all_suspects(market, message):
    market.answer("write", 400, refusal(message))

    assert market.write({"MUG": 1, "TEE": 1}).outcomes == [Suspected(f"HTTP 400: {message}")] * 2


def test_offers_not_found_are_all_named_however_long_the_list(grouped):
    unknown = {f"MUG-{number}": 1 for number in range(300)}

    good, *bad = grouped.write({"MUG": 1, **unknown}).outcomes

    assert good == Postponed(0)
    assert {type(outcome) for outcome in bad} == {ItemRefused}


def test_a_sku_with_a_comma_gets_no_other_sku_blamed(grouped):
    outcomes = grouped.write({"MUG": 1, "MUG, RED": 1}).outcomes

    assert {type(outcome) for outcome in outcomes} == {Suspected}


def test_a_warehouse_with_no_route_is_refused_without_a_request(market):
    (outcome,) = market.write({"MUG": 1}, FOREIGN).outcomes

    assert isinstance(outcome, WarehouseRefused)
    assert market.account.write_requests == 0


def test_the_business_is_found_from_the_key(market):
    market.configure(business_id=None)
    market.account.order("TEE")

    assert market.write({"MUG": 1}).outcomes == [Accepted()]
    assert len(market.read("catalogue")) == 3
    assert len(market.poll()) == 1


def test_a_wrong_business_is_met_with_the_right_one(market):
    market.configure(business_id=1)

    messages = [finding.message for finding in market.channel.examine({})]

    assert any(f"business_id = {market.account.business_id}" in each for each in messages)


def test_a_key_that_cannot_write_is_found_out(market):
    market.account.scopes = ["ALL_METHODS_READ_ONLY"]

    assert "offers-and-cards-management" in market.findings("error")[0]


def test_a_business_that_is_refused_the_list_for_groups_has_none(sandbox):
    market = Market(sandbox, "yandex_market")
    market.account.fail("error", "other", times=1, status=400)

    assert market.write({"MUG": 1}).outcomes == [Accepted()]


def test_without_an_available_figure_the_reserve_is_taken_from_all_that_is_fit(market):
    market.account.stock_types = ["FIT", "FREEZE"]
    market.write({"MUG": 7})
    market.account.order("MUG", 2)

    assert market.read_back("MUG") == {"MUG": 5}


def test_archived_offers_are_left_out(market):
    market.account.archive("TEE")

    assert [each.offer for each in market.read("catalogue")] == ["MUG", "CAP"]


def test_an_order_from_any_member_of_a_group_counts_for_the_one_configured(grouped):
    grouped.account.join_group(99, SECOND)
    grouped.account.order("MUG", warehouse=99)

    assert [line.warehouse for line in grouped.poll()] == [SECOND]


def test_a_second_member_of_one_group_is_not_written(grouped):
    grouped.account.join_group(99, MAIN)
    grouped.configure(warehouses=[{"id": id, "source": "wms"} for id in (99, MAIN)])

    problems = {each.id: each.problem for each in grouped.read("warehouses") if each.problem}

    assert list(problems) == [MAIN]
    assert "warehouse 99" in problems[MAIN]


def test_an_order_that_names_no_warehouse_is_placed_by_its_shop(market):
    market.account.orders_name_warehouse = False
    market.account.order("MUG", warehouse=SECOND)
    market.account.order("TEE", warehouse=FOREIGN)

    assert [(line.offer, line.warehouse) for line in market.poll()] == [("MUG", SECOND)]


def test_an_order_that_cannot_be_placed_still_holds_its_unit_and_a_test_order_none(market):
    market.answer("orders", 200, {"orders": [order(), order(orderId=2, fake=True)]})

    assert [(line.order, line.warehouse) for line in market.poll()] == [("1", MAIN)]


def test_orders_that_cannot_be_placed_are_found_out(market):
    market.account.fail("error", "orders", status=200, body={"orders": [order()]})

    assert f"against warehouse {MAIN}" in market.findings("warning")[0]


def test_units_taken_out_of_an_order_are_not_held(market):
    removed = [{"status": "CANCELLED", "count": 1}]
    items = [
        {"offerId": "MUG", "count": 3, "itemStatuses": removed},
        {"offerId": "TEE", "count": 1, "itemStatuses": removed},
    ]
    market.answer("orders", 200, {"orders": [order(items=items)]})

    lines = [(line.offer, line.quantity, line.state) for line in market.poll()]

    assert lines == [("MUG", 2, "open"), ("TEE", 1, "cancelled")]


def test_a_cancelled_order_whose_units_came_back_had_shipped(market):
    items = [{"offerId": "MUG", "count": 1, "itemStatuses": [{"status": "REJECTED", "count": 1}]}]
    cancelled = order(status="CANCELLED", substatus="USER_CHANGED_MIND", items=items)
    market.answer("orders", 200, {"orders": [cancelled]})

    assert [line.state for line in market.poll()] == ["shipped"]


def test_a_delivery_today_does_not_make_an_old_shipment_new(market, time):
    id, shipped_at = market.account.order("MUG"), time()
    market.account.ship(id)
    time.advance(days=6)
    market.account.set_status(id, "DELIVERED/DELIVERY_SERVICE_DELIVERED")

    (line,) = market.poll()

    assert shipped_at <= line.shipped_at <= shipped_at + timedelta(days=1)
