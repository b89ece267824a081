"""The channels and the sandbox could agree on a mistake. The published OpenAPI is the judge."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest

from app.net.failures import Failure
from tests.support.markets import SECOND, Market
from tests.support.openapi import Contract

OTHER_METHOD = {"/v3/businesses", "/v2/campaigns/"}


@pytest.fixture
def exchanges(market):
    seen = []
    market.account.on_exchange = lambda *exchange: seen.append(exchange)
    return seen


def live_through_everything(market, time):
    account = market.account
    time.advance(days=-40)
    account.list_offers([f"SKU-{number}" for number in range(101)])
    account.archive("SKU-1")
    market.write({"MUG": 5, "TEE": 0})
    old, split = account.order("MUG"), account.order("MUG", 2, also={"TEE": 1})
    market.poll()
    time.advance(days=40)
    market.poll()
    account.ship(old)
    account.cancel(account.order("TEE"), out_of_stock=True)
    if account.kind == "ozon":
        account.split(split)
    market.poll()
    market.read("catalogue")
    market.read_back("MUG", "TEE", "CAP")
    market.channel.key_expiry()
    assert market.findings("error") == []

    account.refuse("TEE")
    market.write({"MUG": 4, "TEE": 1})
    account.close_warehouse(SECOND)
    market.write({"MUG": 4}, SECOND)
    market.read("warehouses")
    account.fail("throttle", times=1)
    for _ in ("throttled", "refused"):
        with suppress(Failure):
            market.write({"MUG": 3})
        account.revoke_key()


def test_every_request_and_every_reply_is_as_the_contract_has_it(market, time, exchanges):
    contract = Contract(market.account.kind)

    live_through_everything(market, time)

    faults = {f"{each[0].path}: {fault}" for each in exchanges for fault in contract.faults(*each)}
    assert faults == set()
    used = {market.account.find_route(request).pattern for request, _ in exchanges}
    unused = {route.pattern for route in market.account.routes} - used
    assert all(pattern.startswith(tuple(OTHER_METHOD)) for pattern in unused)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ({"stocks": [{"offerId": "A", "product_id": 1, "warehouse_id": 1, "stock": 1}]}, "offerId"),
        ({"stocks": [{"offer_id": "A", "warehouse_id": 1, "stock": -1}]}, "minimum"),
    ],
)
def test_the_judge_catches_a_misspelt_field_and_a_bad_value(sandbox, body, fault):
    market, seen = Market(sandbox, "ozon"), []
    market.account.on_exchange = lambda *exchange: seen.append(exchange)
    market.write({"MUG": 1})
    request, response = seen[-1]

    (found,) = Contract("ozon").faults(replace(request, body=json.dumps(body)), response)

    assert fault in found
