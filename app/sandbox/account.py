"""A seller's account, whatever the marketplace. Goods are named by the seller's SKU."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, ClassVar, NamedTuple

from app.sandbox.catalogue import Catalogue
from app.sandbox.limiters import Bucket, Window
from app.sandbox.messages import Refusal, Request, Response
from app.sandbox.orders import Order, OrderBook
from app.sandbox.service import Service, Site
from app.sandbox.shelves import Shelf

_NO_LIMIT = 60_000


class Item(NamedTuple):
    sku: str
    warehouse: int
    quantity: int


@dataclass
class LoggedWrite:
    at: float
    """`time.time()` of its arrival."""
    items: Sequence[Item] = ()
    status: int | None = None
    """None while it is not answered."""
    request: Request | None = field(default=None, repr=False, compare=False)


class Account(Service, ABC):
    kind: ClassVar[str]
    refusal_code: ClassVar[str]
    """What `refuse` answers with, unless told."""
    controls = (
        *Service.controls,
        *("list_offers", "delist", "archive", "set_stock", "refuse", "allow", "ignore_writes"),
        *("order", "ship", "cancel", "set_status", "close_warehouse", "open_warehouse"),
        *("revoke_key", "restore_key", "rotate_key"),
    )

    def __init__(
        self,
        site: Site,
        number: int,
        warehouses: Sequence[int],
        offers: Iterable[str],
        requests_per_minute: float | None,
    ) -> None:
        super().__init__(site)
        self.number = number
        """1 for the first account on its marketplace, and so on."""
        self.warehouses = list(warehouses)
        self.requests_per_minute = requests_per_minute
        self.key_expires_at: datetime | None = None
        self.denied_lanes: set[str] = set()
        """Lanes that the key has no right to."""
        self.cancel_returns_unit = True
        self.read_back_lag = 0.0
        self.lists_zero_rows = True
        self.log: list[LoggedWrite] = []
        self.throttled = 0
        self.max_in_flight = 0
        """The most write requests at one time."""
        self._catalogue = Catalogue()
        self._orders = OrderBook()
        self._shelves = {warehouse: Shelf() for warehouse in warehouses}
        self._writes: dict[str, tuple[tuple[int, int], ...]] = {}
        self._refused: dict[str, str] = {}
        self._ignored: set[str] = set()
        self._closed: set[int] = set()
        self._key_number = 1
        self._revoked = False
        self._catalogue.add(offers)

    @property
    @abstractmethod
    def key(self) -> str:
        """The one key that works."""

    @abstractmethod
    def _credentials(self) -> dict[str, Any]: ...

    @abstractmethod
    def _check(self, request: Request) -> None:
        """Refuses a request for its key or for a limit."""

    @abstractmethod
    def _items(self, request: Request) -> list[Item]:
        """What a write request carries."""

    def config(self) -> dict[str, Any]:
        """This account's `[channels.NAME]` table, without its warehouses."""
        limits = {"requests_per_minute": self.requests_per_minute or _NO_LIMIT}
        if self.requests_per_minute is None:
            limits["reads_per_minute"] = _NO_LIMIT
        return {"kind": self.kind, **self._credentials(), "base_url": self.site.url, **limits}

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "throttled": self.throttled,
            "offers": len(self._catalogue),
            "orders": {self._id(o): o.state for o in self._orders.by_number.values()},
            "stock": {warehouse: self.stocks(warehouse) for warehouse in self.warehouses},
        }

    def list_offers(self, skus: Sequence[str]) -> None:
        with self.lock:
            self._catalogue.add(skus)

    def delist(self, sku: str) -> None:
        self._catalogue.remove(self._listed(sku))

    def archive(self, sku: str) -> None:
        """Moves an offer to the archive or the trash; `list_offers` brings it back."""
        with self.lock:
            self._catalogue.archived.add(self._listed(sku))

    def offer(self, sku: str) -> str:
        """The key by which the API names it."""
        return sku

    def stock(self, sku: str, warehouse: int | None = None) -> int | None:
        """The free stock, or None if never set. The first warehouse is the default."""
        return self._shelf(warehouse).free.get(sku)

    def stocks(self, warehouse: int | None = None) -> dict[str, int]:
        with self.lock:
            return dict(self._shelf(warehouse).free)

    def set_stock(self, sku: str, quantity: int, warehouse: int | None = None) -> None:
        """A person's edit: it shows at once and is not among `writes`."""
        with self.lock:
            self._shelf(warehouse).put(sku, quantity)

    def writes(self, sku: str, warehouse: int | None = None) -> list[int]:
        """The quantities applied, in order; in every warehouse, unless one is named."""
        return [n for where, n in self._writes.get(sku, ()) if warehouse in (None, where)]

    @property
    def write_requests(self) -> int:
        return len(self.log)

    def refuse(self, sku: str, code: str | None = None) -> None:
        self._refused[sku] = code or self.refusal_code

    def ignore_writes(self, sku: str) -> None:
        """Its writes are accepted and not applied."""
        self._ignored.add(sku)

    def allow(self, sku: str) -> None:
        """Undoes `refuse` and `ignore_writes`."""
        self._refused.pop(sku, None)
        self._ignored.discard(sku)

    def order(
        self,
        sku: str,
        quantity: int = 1,
        warehouse: int | None = None,
        also: Mapping[str, int] | None = None,
    ) -> str:
        """Places an order, whatever the free stock, and returns its id. `also` adds lines."""
        lines = {self._listed(name): n for name, n in {sku: quantity, **(also or {})}.items()}
        if min(lines.values()) < 1:
            raise ValueError("An order is for one unit or more")
        with self.lock:
            for name, units in lines.items():
                self._shelf(warehouse).reserve(name, units)
            return self._place(warehouse or self.warehouses[0], lines)

    def ship(self, id: str) -> None:
        with self.lock:
            order = self._change(id, allowed=("open",))
            order.shipped_at = order.changed_at
            self._orders.close(order, "shipped")
            for sku, units in order.lines.items():
                self._shelves[order.warehouse].unreserve(sku, units, back_on_sale=False)

    def cancel(self, id: str, out_of_stock: bool = False) -> None:
        with self.lock:
            order = self._change(id, allowed=("open", "shipped"))
            if order.state == "open":
                returns = self.cancel_returns_unit and not out_of_stock
                for sku, units in order.lines.items():
                    self._shelves[order.warehouse].unreserve(sku, units, back_on_sale=returns)
            self._orders.close(order, "out_of_stock" if out_of_stock else "cancelled")

    def set_status(self, id: str, status: str) -> None:
        """Shows an order with any status, or "status/substatus", and moves no counter."""
        with self.lock:
            self._change(id, allowed=("open", "shipped")).status = status

    def revoke_key(self) -> None:
        self._revoked = True

    def restore_key(self) -> None:
        self._revoked = False

    def rotate_key(self) -> str:
        """Issues a new key, which `config` then gives. The old one stops working."""
        self._key_number += 1
        self._revoked = False
        return self.key

    def close_warehouse(self, id: int) -> None:
        self._shelf(id)
        self._closed.add(id)

    def open_warehouse(self, id: int) -> None:
        self._closed.discard(id)

    def admit(self, request: Request) -> None:
        if request.lane == "write":
            self.max_in_flight = max(self.max_in_flight, self.in_flight["write"])
            entry = LoggedWrite(time.time(), request=request)
            with suppress(Refusal):
                entry.items = self._items(request)
            self.log.append(entry)
        self._check(request)

    def settle(self, request: Request, response: Response) -> None:
        if request.lane == "write":
            entry = next(entry for entry in reversed(self.log) if entry.request is request)
            entry.status, entry.request = response.status, None

    @property
    def _key_works(self) -> bool:
        expired = self.key_expires_at is not None and self.key_expires_at <= self.site.clock()
        return not (self._revoked or expired)

    def _spend(self, limiter: Window | Bucket, units: int = 1) -> None:
        if self.requests_per_minute is not None and (wait_seconds := limiter.take(units)):
            self.throttled += 1
            raise Refusal(self.too_many(wait_seconds))

    def _store(self, items: Iterable[Item]) -> None:
        lag = timedelta(seconds=self.read_back_lag)
        shows_at = self.site.clock() + lag if lag else None
        for sku, warehouse, quantity in items:
            if sku not in self._ignored:
                self._shelves[warehouse].put(sku, quantity, shows_at)
                self._writes[sku] = (*self._writes.get(sku, ()), (warehouse, quantity))

    def _rows(self, warehouse: int, skus: Iterable[str]) -> list[tuple[str, int, int]]:
        """What a read shows: SKU, free and reserved units."""
        shelf, now = self._shelves[warehouse], self.site.clock()
        shown = ((sku, shelf.shown(sku, now)) for sku in skus if sku in self._catalogue)
        return [
            (sku, free, shelf.reserved[sku])
            for sku, free in shown
            if free is not None and (free or self.lists_zero_rows)
        ]

    def _is_open(self, warehouse: int) -> bool:
        return warehouse in self._shelves and warehouse not in self._closed

    def _shelf(self, warehouse: int | None) -> Shelf:
        if warehouse is not None and warehouse not in self._shelves:
            raise ValueError(f"There is no warehouse {warehouse}, only {self.warehouses}")
        return self._shelves[warehouse or self.warehouses[0]]

    def _listed(self, sku: str) -> str:
        if sku not in self._catalogue:
            raise ValueError(f'"{sku}" is not listed on this account')
        return sku

    def _id(self, order: Order) -> str:
        return str(order.number)

    def _place(self, warehouse: int, lines: dict[str, int]) -> str:
        return self._id(self._orders.add(warehouse, lines, self.site.clock()))

    def _find(self, id: str) -> Order | None:
        number = str(id).partition("-")[0]
        return self._orders.by_number.get(int(number)) if number.isdecimal() else None

    def _change(self, id: str, *, allowed: tuple[str, ...]) -> Order:
        if not (order := self._find(id)):
            raise ValueError(f"There is no order {id}")
        if order.state not in allowed:
            raise ValueError(f"Order {id} is already {order.state}")
        order.status = None
        self._orders.touch(order, self.site.clock())
        return order
