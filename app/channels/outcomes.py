"""What a marketplace said of one figure. What follows is decided in `app.ledger`."""

from msgspec import Struct


class Accepted(Struct, frozen=True):
    pass


class Postponed(Struct, frozen=True):
    """Not stored, through no fault of its own. With no wait given, it waits out its cooldown."""

    wait_seconds: float | None = None


class Unanswered(Struct, frozen=True):
    """The reply says nothing of it: it may or may not have been stored."""


class ItemRefused(Struct, frozen=True):
    reason: str


class Suspected(Struct, frozen=True):
    """Its request was refused whole, for an item that the reply does not name."""

    reason: str


class WarehouseRefused(Struct, frozen=True):
    reason: str


Outcome = Accepted | Postponed | Unanswered | ItemRefused | Suspected | WarehouseRefused
