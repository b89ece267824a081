"""Three ways to keep the marketplaces in sync: a plain copy, the ideal, and stocksync."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from app.db import connections
from app.db.engine import transaction
from app.sandbox import Sandbox
from app.stock import lag
from benchmarks.trading_days import CHANNELS, Order, Warehouse
from tests.support.clock import Clock
from tests.support.databases import Databases
from tests.support.shop import Shop


class Copy:
    """Writes the source's figure. A marketplace lowers its own counter until the next write."""

    def sync(self, now: datetime, warehouse: Warehouse) -> None:
        figures = self.figures(warehouse)
        self.shown = {channel: Counter(figures) for channel in CHANNELS}

    def figures(self, warehouse: Warehouse) -> Counter[str]:
        return Counter(warehouse.exported)

    def shows(self, channel: str, sku: str) -> int:
        return self.shown[channel][sku]

    def place(self, order: Order) -> None:
        self.shown[order.channel][order.sku] -= 1

    def end(self, order: Order, how: str) -> None:
        pass


class Ideal(Copy):
    """Knows exactly which orders the source has counted."""

    def figures(self, warehouse: Warehouse) -> Counter[str]:
        return super().figures(warehouse) - Counter(order.sku for order in warehouse.uncounted)


class Product:
    """The real jobs, on PostgreSQL, against the sandbox."""

    def __init__(self, shop: Shop, clock: Clock, skus: list[str]) -> None:
        self.shop, self.clock = shop, clock
        self.advice: list[tuple[datetime, lag.Advice]] = []
        self.ending: list[tuple[Order, str]] = []
        sandbox = shop.sandbox
        kinds = (sandbox.ozon, sandbox.wildberries, sandbox.yandex_market)
        self.accounts = {
            name: shop.connect(
                name, kind(requests_per_minute=None, offers=skus), catalogue_interval="1d"
            )
            for name, kind in zip(CHANNELS, kinds, strict=True)
        }

    def sync(self, now: datetime, warehouse: Warehouse) -> None:
        self.clock.set(now)
        for order, how in self.ending:
            if how == "shipped":
                self.accounts[order.channel].ship(order.id)
            else:
                self.accounts[order.channel].cancel(order.id, out_of_stock=how == "out_of_stock")
        self.ending.clear()
        self.shop.poll()
        if warehouse.source.is_read(now):
            self.shop.wms.update(warehouse.exported)
            self.shop.sync()
        self.shop.sweep()
        self.shop.drain()
        if errors := self.shop.rows("SELECT kind, name, error FROM jobs WHERE error IS NOT NULL"):
            raise RuntimeError(f"At {now}, jobs failed: {errors}")
        with transaction() as db:
            self.advice += [(now, each) for each in lag.advice(db, self.shop.settings)]

    def shows(self, channel: str, sku: str) -> int:
        return self.accounts[channel].stock(sku) or 0

    def place(self, order: Order) -> None:
        order.id = self.accounts[order.channel].order(order.sku)

    def end(self, order: Order, how: str) -> None:
        """It ends once the clock has been moved to this step."""
        self.ending.append((order, how))


@contextmanager
def product(databases: Databases, source: dict[str, str], skus: list[str]) -> Iterator[Product]:
    """A new shop, whose source has these settings."""
    clock = Clock()
    with (
        tempfile.TemporaryDirectory() as folder,
        databases.fresh(movable_clock=True) as url,
        Sandbox(clock=clock) as sandbox,
    ):
        os.environ.update(DATABASE_URL=url, STOCKSYNC_CONFIG=f"{folder}/stocksync.toml")
        shop = Shop(Path(folder), sandbox)
        shop.config["sources"]["wms"].update(source)
        yield Product(shop, clock, skus)
        connections.close_idle()
