"""What a marketplace module provides: protocol and limits, and no decisions.

A method that takes a cursor, and `write`, makes exactly one request, so that its caller can pace
it. A whole call that fails raises an `app.net.failures.Failure`. Channels keep no state.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from app.channels.outcomes import Outcome

T = TypeVar("T")

Cursor = dict[str, Any]
"""Where a paged read stands. Plain JSON, since it is stored between tasks."""

Lane = Literal["write", "orders", "catalogue", "read_back"]
"""Each has its own gate. Their limits add up to no more than any limit that they share."""

OrderState = Literal["open", "shipped", "cancelled", "out_of_stock"]
"""`cancelled` left the unit on the shelf; one cancelled on its way stays `shipped`."""


@dataclass(frozen=True)
class Limits:
    per_minute: Mapping[Lane, float]
    batch_size: int
    read_back_size: int
    max_quantity: int
    confirms_items: bool
    """Whether a reply to a write vouches for each item. If not, read-back checks them."""
    writes_in_flight: int = 3
    one_warehouse: bool = False
    """Whether all the figures of a write must be of the same warehouse."""
    offer_bytes: int | None = None
    """The most that the offers of a write may take together, as JSON."""


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    next: Cursor | None = None


@dataclass(frozen=True)
class Warehouse:
    id: int
    name: str
    problem: str | None = None
    """Why stock cannot be written to it, if it cannot."""
    route: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON that the channel needs to address it; stored, and handed back with each call."""


Warehouses = Mapping[int, Warehouse]


class Offer(NamedTuple):
    offer: str
    """The key that writes, read-back and orders use."""
    names: tuple[str, ...]
    """What a source may call it, the most readable first."""


class Figure(NamedTuple):
    warehouse: int
    offer: str
    quantity: int


class OrderLine(NamedTuple):
    order: str
    offer: str
    warehouse: int
    quantity: int
    state: OrderState
    made_at: datetime
    shipped_at: datetime | None = None
    unknown_status: str | None = None
    """A status that the contract does not list. Such an order counts as open."""


@dataclass(frozen=True)
class OrderQuery:
    """Asks for the orders made or changed in a period, and for those still open."""

    since: datetime | None
    """None on the first poll, which looks back as far as an order can be open."""
    until: datetime
    open_orders: Mapping[str, datetime]
    """When each order last seen open was made."""
    warehouses: Warehouses


@dataclass(frozen=True)
class Written:
    outcomes: Sequence[Outcome]
    """One for each figure, in the same order."""
    cost: int = 1


class Finding(NamedTuple):
    """One line of `stocksync check`."""

    level: Literal["ok", "warning", "error"]
    message: str


class Channel(Protocol):
    @property
    def title(self) -> str:
        """The marketplace's name, for messages."""

    @property
    def account(self) -> str:
        """Tells accounts apart. It is no secret, and a new key does not change it."""

    @property
    def limits(self) -> Limits: ...

    def objection(self, figure: Figure) -> str | None:
        """Why the marketplace is sure to refuse this figure, if it is."""

    def write(self, figures: Sequence[Figure], warehouses: Warehouses) -> Written: ...

    def read_back(
        self, warehouse: Warehouse, offers: Sequence[str], cursor: Cursor | None
    ) -> Page[Figure]:
        """The free stock of up to `read_back_size` offers. One with no row is left out."""

    def warehouses(self, cursor: Cursor | None) -> Page[Warehouse]: ...

    def catalogue(self, cursor: Cursor | None) -> Page[Offer]:
        """Every offer that can take stock."""

    def orders(self, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
        """An order comes whole, one line an offer. It may come again on a later page."""

    def key_expiry(self) -> datetime | None:
        """When the key stops working. At most one request."""

    def examine(self, warehouses: Warehouses) -> Iterator[Finding]:
        """Tries the key's rights and the contract's assumptions in a few reads; writes nothing."""
