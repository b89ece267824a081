"""A channel together with its gates."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from math import ceil
from typing import TypeVar

from app.channels import open_channel
from app.channels.protocol import Cursor, Lane, Page, Warehouse, Warehouses
from app.db.engine import Transaction, transaction
from app.net.failures import TryAgain
from app.net.gates import Gate
from app.settings.model import Settings
from app.stock import catalogue

T = TypeVar("T")

SLICE_SECONDS = 10
"""A long read hands its slot back after this, and goes on in another task."""


class Account:
    def __init__(self, settings: Settings, name: str) -> None:
        self.name = name
        self.config = settings.channels[name]
        self.timers = settings.timers
        self.channel = open_channel(self.config, settings.timers)

    def gate(self, lane: Lane) -> Gate:
        limits = self.channel.limits
        return Gate(self.name, lane, self.timers, limits.per_minute[lane], limits.writes_in_flight)

    def time_to_send(self, db: Transaction, listings: int) -> timedelta:
        gate = self.gate("write")
        return gate.pace(gate.look(db)) * ceil(listings / self.channel.limits.batch_size)

    def pages(
        self, lane: Lane, fetch: Callable[[Cursor | None], Page[T]], cursor: Cursor | None = None
    ) -> Iterator[Page[T]]:
        """Each page of a read, at the pace of its lane."""
        gate = self.gate(lane)
        seen = set()
        while True:
            with gate.call():
                page = fetch(cursor)
                if repr(page.next) in seen:
                    raise TryAgain(f"{self.channel.title} goes round the same pages")
            yield page
            if (cursor := page.next) is None:
                return
            seen.add(repr(cursor))

    def warehouses(self, *, newer_than: timedelta | None = None) -> Warehouses:
        """Those of the config that the account has. Asks it only if its last answer will not do."""
        with transaction() as db:
            age = db.value(
                "SELECT now() - warehouses_read_at FROM channels WHERE name = :name", name=self.name
            )
        if age is None or (newer_than is not None and age > newer_than):
            self._read_warehouses()
        with transaction() as db:
            rows = db.all(
                "SELECT * FROM warehouses WHERE channel = :name AND route IS NOT NULL",
                name=self.name,
            )
        return {row.id: Warehouse(row.id, row.name, route=row.route) for row in rows}

    def _read_warehouses(self) -> None:
        found = [w for page in self.pages("catalogue", self.channel.warehouses) for w in page.items]
        with self.gate("catalogue").call():
            expires_at = self.channel.key_expiry()
        with transaction() as db:
            catalogue.store_warehouses(db, self.name, found, expires_at)
