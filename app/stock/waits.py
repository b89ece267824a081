"""Why a listing does not show its desired figure yet, or has none."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from app.db.engine import Record, Transaction
from app.db.warehouses import REACHABLE
from app.ledger import access


class Why(StrEnum):
    # It has no desired figure.
    REMOVED = auto()  # Its warehouse has left the config.
    AMBIGUOUS = auto()  # `detail` says how.
    MISNAMED = auto()  # `from` does not fit the source; `detail` says how.
    SOURCE_UNREAD = auto()
    UNNAMED = auto()  # The source has never named it, or a part of it.
    NO_FIGURE = auto()  # It is in doubt, with no good figure before.
    # It has one, which is not confirmed.
    OBSERVED = auto()
    EXCEPTIONS_UNREADABLE = auto()  # So the warehouse has not gone live; `detail` says why.
    PAUSED = auto()
    WAREHOUSE_MISSING = auto()  # The account does not list it.
    WAREHOUSE_REFUSED = auto()  # With `detail` and `until`.
    PARKED = auto()  # Refused, with `detail` and `until`.
    GATE_CLOSED = auto()  # With `detail` and `until`.
    BEHIND = auto()  # The source or the orders have not been tried lately.
    ORDERS_UNREADABLE = auto()  # With `detail`, where there is an error.
    ADOPTING = auto()  # The marketplace's own figure is to be read first.
    IN_FLIGHT = auto()
    COOLDOWN = auto()  # With `until`.
    QUEUED = auto()  # Nothing is in its way.
    # It is confirmed, and read-back saw less.
    SHOWS_LESS = auto()


@dataclass(frozen=True)
class Wait:
    why: Why
    detail: str | None = None
    """In the words of the marketplace or of the error."""
    until: datetime | None = None


def of_listing(db: Transaction, sums: Record, listing: Record) -> list[Wait]:
    """Empty where all is as it should be. `sums` is the listing's row of `plan.SUMS`."""
    allowed = access.current(db, sums.channel)
    facts = db.first(
        f"""
        SELECT now(), place.*, {REACHABLE} AS reachable, paused_at, ambiguity, sources.as_of,
               gates.reason, blocked_until, jobs.error AS orders_error, (
                   SELECT {access.SENDABLE} FROM listings
                   WHERE (channel, warehouse, offer) = (:channel, :warehouse, :offer)
               ) AS sendable
        FROM warehouses AS place
        JOIN channels ON channels.name = place.channel
        JOIN sources ON sources.name = place.source
        JOIN offers ON (offers.channel, offer) = (place.channel, :offer)
        LEFT JOIN gates ON (owner, lane) = (place.channel, 'write')
        LEFT JOIN jobs ON (kind, jobs.name) = ('orders', place.channel)
        WHERE (place.channel, id) = (:channel, :warehouse)
        """,
        **allowed.parameters,
        warehouse=sums.warehouse,
        offer=sums.offer,
    )
    if listing.desired is None:
        return [_left_alone(sums, facts)]
    if not facts.live:
        fault = facts.exceptions_fault
        return [Wait(Why.EXCEPTIONS_UNREADABLE, fault) if fault else Wait(Why.OBSERVED)]
    if listing.desired == listing.confirmed:
        shows_less = listing.seen is not None and listing.seen < listing.desired
        return [Wait(Why.SHOWS_LESS)] if shows_less else []
    waits = [*_of_warehouse(facts, sums.warehouse in allowed.warehouses), *_own(listing, facts)]
    return waits or [Wait(Why.QUEUED)]


def _left_alone(sums: Record, facts: Record) -> Wait:
    if sums.removed:
        return Wait(Why.REMOVED)
    if facts.ambiguity:
        return Wait(Why.AMBIGUOUS, facts.ambiguity)
    if facts.as_of is None:
        return Wait(Why.SOURCE_UNREAD)
    if facts.fault:
        return Wait(Why.MISNAMED, facts.fault)
    return Wait(Why.NO_FIGURE if sums.known else Why.UNNAMED)


def _of_warehouse(facts: Record, writable: bool) -> Iterator[Wait]:
    if facts.paused_at:
        yield Wait(Why.PAUSED)
    if facts.missing or facts.route is None:
        yield Wait(Why.WAREHOUSE_MISSING)
    elif not facts.reachable:
        yield Wait(Why.WAREHOUSE_REFUSED, facts.refusal, facts.refused_until)
    elif not writable and not facts.paused_at:
        yield Wait(Why.BEHIND)
    if facts.blocked_until and facts.blocked_until > facts.now:
        yield Wait(Why.GATE_CLOSED, facts.reason, facts.blocked_until)


def _own(listing: Record, facts: Record) -> Iterator[Wait]:
    if not facts.sendable:
        yield Wait(Why.ORDERS_UNREADABLE, facts.orders_error)
    if listing.parked_until:
        yield Wait(Why.PARKED, listing.refusal, listing.parked_until)
    elif listing.urgency is None:
        yield Wait(Why.ADOPTING)
    elif listing.next_attempt_at > facts.now:
        yield Wait(Why.IN_FLIGHT if listing.leased else Why.COOLDOWN, until=listing.next_attempt_at)
