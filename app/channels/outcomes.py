"""What a marketplace said of one figure. What follows is decided in `app.ledger`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Accepted:
    pass


@dataclass(frozen=True, slots=True)
class Postponed:
    """Not stored, through no fault of its own. With no wait given, it waits out its cooldown."""

    wait_seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Unanswered:
    """The reply says nothing of it: it may or may not have been stored."""


@dataclass(frozen=True, slots=True)
class ItemRefused:
    reason: str


@dataclass(frozen=True, slots=True)
class Suspected:
    """Its request was refused whole, for an item that the reply does not name."""

    reason: str


@dataclass(frozen=True, slots=True)
class WarehouseRefused:
    reason: str


Outcome = Accepted | Postponed | Unanswered | ItemRefused | Suspected | WarehouseRefused
