import pytest

from app.channels.outcomes import Accepted
from app.net.failures import SlowDown
from app.sandbox import Sandbox
from tests.support.markets import MAIN, WAYS, Market, StillClock


@pytest.fixture(params=WAYS)
def market(request):
    with Sandbox(clock=StillClock()) as sandbox:
        yield Market(sandbox, request.param)


@pytest.mark.parametrize(("returns", "left"), [(True, 5), (False, 3)])
def test_an_order_lowers_free_stock_and_a_cancellation_may_return_it(market, returns, left):
    account = market.account
    account.cancel_returns_unit = returns
    account.set_stock("MUG", 5)
    id = account.order("MUG", 2)
    assert account.stock("MUG") == 3

    account.cancel(id)

    assert account.stock("MUG") == left


def test_a_write_shows_late_when_read_back_lags(market):
    market.write({"MUG": 5})
    market.account.read_back_lag = 60
    market.write({"MUG": 2, "TEE": 1})
    assert market.read_back("MUG", "TEE") == {"MUG": 5}

    market.clock.advance(seconds=60)

    assert market.read_back("MUG", "TEE") == {"MUG": 2, "TEE": 1}


def test_zero_rows_can_be_left_out(market):
    market.account.lists_zero_rows = False
    market.write({"MUG": 0, "TEE": 1})

    assert market.read_back("MUG", "TEE") == {"TEE": 1}


def test_a_write_can_be_accepted_and_not_applied(market):
    market.account.ignore_writes("MUG")
    assert list(market.write({"MUG": 1}).outcomes) == [Accepted()]
    market.account.allow("MUG")
    market.write({"MUG": 2})

    assert market.account.writes("MUG") == [2]


def test_two_accounts_on_one_marketplace_share_nothing(sandbox):
    for way in WAYS:
        first, second = Market(sandbox, way), Market(sandbox, way)
        second.write({"MUG": 1})

        assert (first.account.requests.total(), first.account.stocks()) == (0, {})
        assert second.account.stocks() == {"MUG": 1}


@pytest.mark.parametrize(
    ("way", "per_minute", "allowed"),
    [("ozon", 3, 3), ("yandex_market", 3, 3), ("wildberries", 15, 1)],
)
def test_a_write_past_the_limit_is_throttled_and_counted(sandbox, way, per_minute, allowed):
    market = Market(sandbox, way, requests_per_minute=per_minute)
    for quantity in range(allowed):
        market.write({"MUG": quantity})

    with pytest.raises(SlowDown) as raised:
        market.write({"TEE": 1})

    assert raised.value.wait_seconds > 0
    assert (market.account.throttled, market.account.stock("TEE")) == (1, None)


def test_yandex_market_with_groups_limits_skus_not_requests(sandbox):
    stock = {f"SKU-{number}": 1 for number in range(1999)}
    market = Market(sandbox, "yandex_market with groups", offers=stock, requests_per_minute=1)
    market.write(stock)
    market.write({"SKU-1": 2})

    with pytest.raises(SlowDown):
        market.write({"SKU-1": 3})


def test_wildberries_charges_ten_for_a_4xx_in_the_bucket_that_reads_share(sandbox):
    market = Market(sandbox, "wildberries", requests_per_minute=30)
    market.account.refuse("MUG")
    market.write({"MUG": 1})

    with pytest.raises(SlowDown):
        market.read_back("MUG")


def test_wildberries_answers_a_misspelt_field_with_204_and_changes_nothing(sandbox, http):
    account = sandbox.wildberries(warehouses=[MAIN], offers=["MUG"])

    reply = http.put(
        f"{sandbox.url}/api/v3/stocks/{MAIN}",
        headers={"Authorization": account.key},
        json={"stocks": [{"chrtID": int(account.offer("MUG")), "amount": 1}]},
    )

    assert (reply.status_code, account.stocks()) == (204, {})


@pytest.mark.parametrize(
    "rows",
    [
        [{"stock": -1}],
        [{"stock": 1_000_000}],
        [{"stock": "1"}],
        [{"offer_id": "X" * 51}],
        [{}, {}],
        [{"offer_id": f"SKU-{number}"} for number in range(101)],
    ],
    ids=["negative", "too big", "text", "long name", "a pair twice", "101 rows"],
)
def test_ozon_refuses_a_request_that_breaks_the_contract(sandbox, http, rows):
    account = sandbox.ozon(offers=["MUG"])

    reply = http.post(
        f"{sandbox.url}/v2/products/stocks",
        headers={"Client-Id": account.client_id, "Api-Key": account.key},
        json={"stocks": [{"offer_id": "MUG", "warehouse_id": 7001, "stock": 1} | r for r in rows]},
    )

    assert (reply.status_code, account.stocks()) == (400, {})
