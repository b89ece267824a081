"""The demo's shop: what its warehouse has, what its marketplaces show, and what they should."""

import random
from collections import Counter
from itertools import cycle, islice
from typing import NamedTuple

from app.db.engine import transaction
from app.sandbox import Sandbox
from app.sandbox.account import Account
from app.sandbox.shop import seeded_stock
from app.settings.writing import Table

_SHELF_SKUS = 300
_FRESH_DELIVERY = 10
_QUEUED = """
    SELECT channel, item, desired FROM listings JOIN offers USING (channel, offer)
    WHERE desired IS DISTINCT FROM confirmed AND parked_until IS NULL
"""


class Standing(NamedTuple):
    """One marketplace, as its own counters have it."""

    title: str
    right: int
    listings: int
    requests: int
    throttled: int


class Differences(NamedTuple):
    """The SKUs that one marketplace does not show as it should."""

    waiting: list[str]
    """The service has yet to send them, and has the right figure for each."""
    wrong: list[str]


class Shop:
    """A delivery has just come in for `backlog` of its SKUs; the rest are in sync."""

    def __init__(self, sandbox: Sandbox, backlog: int) -> None:
        self._wms = sandbox.wms
        before = seeded_stock(_SHELF_SKUS + backlog)
        self.delivered = list(islice(before, _SHELF_SKUS, None))
        self.listings = len(before)
        self._wms.replace(before | {sku: before[sku] + _FRESH_DELIVERY for sku in self.delivered})
        self.ozon = sandbox.ozon(offers=before)
        self.markets: dict[str, Account] = {
            "Ozon": self.ozon,
            "Wildberries": sandbox.wildberries(offers=before, requests_per_minute=None),
            "Yandex Market": sandbox.yandex_market(offers=before, requests_per_minute=None),
        }
        for market in self.markets.values():
            for sku, quantity in before.items():
                market.set_stock(sku, quantity)
        # Each takes its turn, so that none is still in Ozon's cooldown when it next changes.
        self._turns = cycle(islice(before, _SHELF_SKUS))
        self._orders: dict[str, tuple[Account, str]] = {}
        self._chance = random.Random(1)
        self.trades: Counter[str] = Counter()

    def tables(self) -> Table:
        channels = {
            market.kind: market.config()
            | {"warehouses": [{"id": market.warehouses[0], "source": "wms"}]}
            for market in self.markets.values()
        }
        source = {"kind": "http", "url": self._wms.url, "order_lag": "1s"}
        return {"sources": {"wms": source}, "channels": channels}

    def on_shelf(self, sku: str) -> int:
        return int(self._wms.stock[sku])

    def count(self, sku: str, quantity: int) -> None:
        self._wms.set(sku, quantity)

    def next_sku(self, at_least: int) -> str:
        return next(sku for sku in self._turns if self.on_shelf(sku) >= at_least)

    def order(self, sku: str, market: Account) -> None:
        self._orders[sku] = market, market.order(sku)

    def trade(self, *, may_ship: bool) -> None:
        """One order, shipment or delivery."""
        sku = next(self._turns)
        if sku not in self._orders and self.on_shelf(sku) and self._chance.random() < 0.7:
            self.order(sku, self._chance.choice(list(self.markets.values())))
            self.trades["orders"] += 1
        elif sku in self._orders and may_ship:
            market, order = self._orders.pop(sku)
            market.ship(order)
            self.count(sku, self.on_shelf(sku) - 1)
            self.trades["shipments"] += 1
        else:
            self.count(sku, self.on_shelf(sku) + self._chance.randint(1, 5))
            self.trades["deliveries"] += 1

    def should_show(self, sku: str) -> int:
        """Worked out from the warehouse and the orders alone, with no help from the service."""
        return self.on_shelf(sku) - (sku in self._orders)

    def differing(self, market: Account) -> list[str]:
        shown = market.stocks()
        return [sku for sku in shown if shown[sku] != self.should_show(sku)]

    def differences(self) -> dict[str, Differences]:
        with transaction() as db:  # First, so that a figure sent meanwhile is not taken for wrong.
            queued = set(map(tuple, db.all(_QUEUED)))
        found = {title: Differences([], []) for title in self.markets}
        for title, market in self.markets.items():
            for sku in self.differing(market):
                is_queued = (market.kind, sku, self.should_show(sku)) in queued
                (found[title].waiting if is_queued else found[title].wrong).append(sku)
        return found

    def standings(self) -> list[Standing]:
        total = self.listings
        return [
            Standing(title, total - len(self.differing(m)), total, m.write_requests, m.throttled)
            for title, m in self.markets.items()
        ]
