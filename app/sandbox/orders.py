"""The orders of one account."""

from bisect import bisect_left, insort
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

Moment = Annotated[datetime, Meta(tz=True)]
State = Literal["open", "shipped", "cancelled", "out_of_stock", "split"]

BUYER_NAME = "Sandbox Buyer"
BUYER_PHONE = "+70000000000"
BUYER_ADDRESS = "1 Sandbox Street"


@dataclass
class Order:
    number: int
    warehouse: int
    lines: dict[str, int]
    made_at: datetime
    changed_at: datetime
    shipped_at: datetime | None = None
    state: State = "open"
    parent: "Order | None" = None
    status: str | None = None
    """Shown in place of the status that `state` gives."""


class OrderBook:
    def __init__(self) -> None:
        self.by_number: dict[int, Order] = {}
        self.open: dict[int, Order] = {}
        self._changes: list[tuple[datetime, int]] = []
        self._next_number = 5_000_001

    def add(self, warehouse: int, lines: dict[str, int], now: datetime) -> Order:
        order = Order(self._next_number, warehouse, lines, now, now)
        # Wildberries gives each unit a number of its own.
        self._next_number += sum(lines.values())
        self.by_number[order.number] = self.open[order.number] = order
        self.touch(order, now)
        return order

    def close(self, order: Order, state: State) -> None:
        order.state = state
        self.open.pop(order.number, None)

    def touch(self, order: Order, now: datetime) -> None:
        order.changed_at = now
        insort(self._changes, (now, order.number))

    def touched_since(self, moment: datetime) -> list[Order]:
        """Those made or changed at or after a moment, by number."""
        numbers = {number for _, number in self._changes[bisect_left(self._changes, (moment, 0)) :]}
        return [self.by_number[number] for number in sorted(numbers)]
