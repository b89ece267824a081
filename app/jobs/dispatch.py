"""Decides how many subtasks a channel gets, and when each should start.

Only a few seconds of its allowance are ever outstanding, so queues stay short whatever the size
of the catalogue, and each subtask starts when its permit is ready, so none waits long in a slot.
"""

from collections.abc import Collection, Iterator
from datetime import timedelta
from math import ceil
from typing import NamedTuple

from app.db import jobs, runs
from app.db.engine import Transaction, transaction
from app.jobs.account import Account
from app.ledger import access, claims, doubt
from app.ledger.locks import MAY_LOOK
from app.settings.model import Settings
from app.stock import configuration

_HORIZON_SECONDS = 3
_ENOUGH_AHEAD = timedelta(seconds=1.5)  # Longer than a tick, so that the next one is in time.
_MOST_OUTSTANDING = 50
_LATE_AFTER = timedelta(seconds=2)
_AT_ONCE_SECONDS = 0.05  # A shorter wait costs less in a slot than on Celery's timer.


class Release(NamedTuple):
    """One chord to build."""

    run: int
    channel: str
    countdowns: list[float]


def is_needed(settings: Settings) -> bool:
    """Whether a tick could find anything to do. Asking costs much less than a task."""
    with transaction(5, prepare=True) as db:
        return bool(
            not configuration.is_applied(db, settings)
            or _wanting_subtasks(db, settings.channels)
            or jobs.due(db)
        )


def top_up(settings: Settings, channels: Collection[str]) -> Iterator[Release]:
    """Each release is committed before it is yielded. One that is never sent just expires."""
    with transaction(prepare=True) as db:
        waiting = _wanting_subtasks(db, channels)
    for channel in waiting:
        if release := _top_up(Account(settings, channel)):
            yield release


def _wanting_subtasks(db: Transaction, channels: Collection[str]) -> list[str]:
    """Those with a backlog, and no subtask that is still well ahead."""
    return db.column(
        f"""
        SELECT DISTINCT channel FROM warehouses
        WHERE channel = ANY(CAST(:channels AS text[])) AND live AND NOT EXISTS (
            SELECT FROM runs
            WHERE status = 'running' AND kind = 'push' AND name = channel AND unstarted > 0
              AND expected_by > now() + :ahead
        ) AND CASE WHEN {MAY_LOOK} THEN (
            SELECT min(urgency) FROM listings
            WHERE channel = warehouses.channel AND warehouse = warehouses.id
        ) END IS NOT NULL
        """,
        channels=list(channels),
        ahead=_ENOUGH_AHEAD + _LATE_AFTER,
    )


def _top_up(account: Account) -> Release | None:
    gate, size = account.gate("write"), account.channel.limits.batch_size
    with transaction(prepare=True) as db:
        db.lock(f"dispatch/{account.name}")
        state = gate.look(db)
        if state.blocked:
            return None
        allowed = access.current(db, account.name)
        if allowed.blind:
            doubt.check_decreases(db, allowed)
        most = gate.room(state) if state.cause else _MOST_OUTSTANDING
        spacing = gate.pace(state).total_seconds()
        first = max((state.next_permit_at - state.now).total_seconds(), 0)
        slots = [at for n in range(most) if (at := first + n * spacing) <= _HORIZON_SECONDS]
        outstanding = runs.unstarted_subtasks(db, account.name)
        if outstanding >= len(slots):
            return None
        needed = ceil(claims.count_due(db, allowed, up_to=len(slots) * size) / size)
        if not (countdowns := slots[outstanding:needed]):
            return None
        run = runs.begin(
            db,
            "push",
            account.name,
            subtasks=len(countdowns),
            expected_within=timedelta(seconds=countdowns[-1]) + _LATE_AFTER,
        )
    return Release(run, account.name, [at if at > _AT_ONCE_SECONDS else 0 for at in countdowns])
