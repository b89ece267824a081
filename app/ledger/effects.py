"""What follows each outcome, decided here for every channel."""

from datetime import timedelta
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from app.channels.outcomes import (
    Accepted,
    ItemRefused,
    Outcome,
    Postponed,
    Suspected,
    Unanswered,
    WarehouseRefused,
)
from app.net.failures import Failure, TryAgain
from app.redaction import redact

_SHORTEST_COOLDOWN = timedelta(seconds=1)


class Effect(Struct, frozen=True):
    label: str
    """How the listing's history names it."""
    wait: timedelta = timedelta()
    confirms: bool = False
    may_land_late: bool = False
    setback: bool = False
    parks_for: str | None = None
    closes_warehouse_for: str | None = None
    suspect: int | None = None


def of_failure(failure: Failure, cooldown: timedelta) -> Effect:
    """For every listing of a request that failed whole. The gate does the waiting."""
    if isinstance(failure, TryAgain) and failure.maybe_applied:
        return Effect("no answer", cooldown, may_land_late=True)
    return Effect("not taken")


def of_outcomes(outcomes: list[Outcome], cooldown: timedelta, request: int) -> list[Effect]:
    """`request` is a number of this request's own, by which its halves are told from others."""
    known = {outcome: _of_outcome(outcome, cooldown) for outcome in set(outcomes)}
    effects = [known[outcome] for outcome in outcomes]
    suspects = [(at, each) for at, each in enumerate(outcomes) if isinstance(each, Suspected)]
    for rank, (at, suspect) in enumerate(suspects):
        if len(suspects) == 1:
            effects[at] = _of_outcome(ItemRefused(suspect.reason), cooldown)
        else:
            effects[at] = replace(effects[at], suspect=2 * request + 2 * rank // len(suspects))
    return effects


def _of_outcome(outcome: Outcome, cooldown: timedelta) -> Effect:
    match outcome:
        case Accepted():
            return Effect("accepted", cooldown, confirms=True)
        case Postponed(None):
            return Effect("too soon", max(cooldown, _SHORTEST_COOLDOWN), setback=True)
        case Postponed(wait_seconds):
            wait = timedelta(seconds=wait_seconds or 0)
            return Effect("not taken", wait, setback=bool(wait))
        case Unanswered():
            return Effect("no answer", max(cooldown, _SHORTEST_COOLDOWN), setback=True)
        case ItemRefused(reason):
            return Effect("refused", setback=True, parks_for=redact(reason))
        case Suspected():
            return Effect("not taken")
        case WarehouseRefused(reason):
            return Effect("warehouse refused", closes_warehouse_for=redact(reason))
        case _:
            assert_never(outcome)
