"""The counters that a marketplace keeps for one warehouse."""

from collections import Counter, deque
from datetime import datetime


class Shelf:
    def __init__(self) -> None:
        self.free: dict[str, int] = {}
        self.reserved: Counter[str] = Counter()
        self._unseen: dict[str, deque[tuple[datetime, int | None]]] = {}

    def put(self, sku: str, quantity: int, shows_at: datetime | None = None) -> None:
        """Sets the free stock. Until `shows_at`, reads go on giving the figure before."""
        if shows_at:
            self._unseen.setdefault(sku, deque()).append((shows_at, self.free.get(sku)))
        else:
            self._unseen.pop(sku, None)
        self.free[sku] = quantity

    def shown(self, sku: str, now: datetime) -> int | None:
        unseen = self._unseen.get(sku)
        while unseen and unseen[0][0] <= now:
            unseen.popleft()
        return unseen[0][1] if unseen else self.free.get(sku)

    def reserve(self, sku: str, quantity: int) -> None:
        self.reserved[sku] += quantity
        if sku in self.free:
            self.free[sku] = max(0, self.free[sku] - quantity)

    def unreserve(self, sku: str, quantity: int, *, back_on_sale: bool) -> None:
        self.reserved[sku] -= quantity
        if back_on_sale and sku in self.free:
            self.free[sku] += quantity
