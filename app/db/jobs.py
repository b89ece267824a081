"""The state of each singleton job: whether it is wanted, running, behind or failing."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from app.db.engine import Record, Transaction
from app.db.warehouses import REACHABLE

Kind = Literal["sync", "orders", "catalogue", "read_back"]
CHANNEL_KINDS: tuple[Kind, ...] = ("orders", "catalogue", "read_back")

_OVERDUE = """(
    job.alive_at IS NULL
    OR coalesce(job.alive_at < now() - job.interval - interval '5 seconds', false)
)"""

BEHIND = f"({_OVERDUE} OR coalesce(job.late_until > now(), false))"
"""Nobody has tried it lately, as after a stall, so the figures planned from it may be old.

A job that is tried and fails is not behind: an outage of one service must not hold up the rest.
"""

_GATE = "SELECT FROM gates WHERE owner = job.name AND lane = job.kind"

_UNFINISHED = "job.started_at > coalesce(job.finished_at, '-infinity')"

# One that is unfinished is either running, and its lock says so, or has lost its process.
_DUE = f"""(
    job.requested_at IS NOT NULL OR job.due_at <= now() OR {_OVERDUE} OR {_UNFINISHED}
    OR job.error IS NOT NULL AND (job.interval IS NULL OR EXISTS ({_GATE} AND reason IS NOT NULL))
    OR job.kind = 'read_back' AND EXISTS (
        SELECT FROM warehouses, LATERAL (
            SELECT min(check_at) AS check_at FROM listings
            WHERE channel = warehouses.channel AND warehouse = warehouses.id
              AND check_at IS NOT NULL
        ) AS first
        WHERE warehouses.channel = job.name AND first.check_at <= now() AND {REACHABLE}
    )
)"""

_CATCHING_UP = f"""
    late_until = CASE WHEN {_OVERDUE} THEN now() + interval '30 seconds' ELSE late_until END,
    alive_at = now()
"""


class Job(NamedTuple):
    kind: Kind
    name: str

    @property
    def task(self) -> str:
        return f"tasks.{self.kind}"


def get(db: Transaction, job: Job) -> Record:
    return db.first("SELECT * FROM jobs WHERE kind = :kind AND name = :name", **job._asdict())


def request(db: Transaction, job: Job, *, thorough: bool = False) -> None:
    """However many requests come before it next starts, they cause one run."""
    db.queue(
        """
        UPDATE jobs SET requested_at = coalesce(requested_at, now()),
                        thorough = thorough OR :thorough
        WHERE kind = :kind AND name = :name
        """,
        **job._asdict(),
        thorough=thorough,
    )


def tick(db: Transaction, job: Job) -> None:
    """A request from a worker, which also shows that the job is being attended to."""
    db.run(
        f"""
        UPDATE jobs AS job SET requested_at = coalesce(requested_at, now()), {_CATCHING_UP}
        WHERE kind = :kind AND name = :name
        """,
        **job._asdict(),
    )


def found_running(db: Transaction, job: Job, *, rest: timedelta) -> None:
    """Its lock is held. Without a rest it would be asked for again at once, and again."""
    db.run(
        f"""
        UPDATE jobs AS job SET resting_until = now() + :rest, {_CATCHING_UP}
        WHERE kind = :kind AND name = :name AND {_UNFINISHED}
        """,
        **job._asdict(),
        rest=rest,
    )


def start_over(db: Transaction, job: Job) -> None:
    """Its next run is a first one, and a run in progress stores nothing."""
    db.run(
        """
        UPDATE jobs SET fence = fence + 1, cursor = '{}', alive_at = NULL, succeeded_at = NULL
        WHERE kind = :kind AND name = :name
        """,
        **job._asdict(),
    )


def run_again(db: Transaction, job: Job) -> None:
    request(db, job)
    db.run(
        "UPDATE jobs SET resting_until = NULL WHERE kind = :kind AND name = :name", **job._asdict()
    )


def due(db: Transaction) -> Sequence[Job]:
    rows = db.all(
        f"""
        SELECT kind, name FROM jobs AS job
        WHERE coalesce(resting_until <= now(), true) AND {_DUE}
          AND (job.requested_at IS NOT NULL OR {_OVERDUE}
               OR NOT EXISTS ({_GATE} AND blocked_until > now()))
        """
    )
    return [Job(*row) for row in rows]


def start(db: Transaction, job: Job, *, rest: timedelta) -> Record:
    """Its row, with a new fence; None if it is not due. `due` leaves it out for `rest`."""
    return db.first(
        f"""
        WITH wanted AS (
            SELECT kind, name, thorough, requested_at IS NOT NULL AS requested FROM jobs AS job
            WHERE kind = :kind AND name = :name AND {_DUE} FOR UPDATE
        )
        UPDATE jobs AS job
        SET fence = fence + 1, requested_at = NULL, started_at = now(),
            resting_until = now() + :rest, {_CATCHING_UP}
        FROM wanted WHERE (job.kind, job.name) = (wanted.kind, wanted.name)
        RETURNING job.*, wanted.requested
        """,
        **job._asdict(),
        rest=rest,
    )


def holds_fence(db: Transaction, turn: Record) -> bool:
    """False once another run has started: this one lost its lock, and must store nothing."""
    return bool(get(db, Job(turn.kind, turn.name)).fence == turn.fence)


def save(db: Transaction, turn: Record, cursor: Mapping[str, Any]) -> None:
    """Keep the place of a job that works in slices. It is due again at once."""
    _update(db, turn, "cursor = :cursor, due_at = now()", cursor=json.dumps(cursor))


def end_round(db: Transaction, turn: Record, *, again_in: timedelta) -> None:
    _update(db, turn, "cursor = '{}', due_at = now() + :again_in", again_in=again_in)
    succeeded(db, turn)


def succeeded(db: Transaction, turn: Record) -> None:
    """Called in the transaction that stores the work, so that the two stand or fall together."""
    changes = "succeeded_at = started_at, thorough = thorough AND NOT :was_thorough"
    _update(db, turn, changes, was_thorough=turn.thorough)


def finish(db: Transaction, turn: Record, *, error: str | None, rest: timedelta) -> None:
    changes = """
        finished_at = clock_timestamp(), late_until = NULL,
        resting_until = CASE WHEN requested_at IS NULL THEN now() + :rest END,
        alive_at = CASE WHEN alive_at IS NOT NULL THEN now() END, error = :error,
        failing_since = CASE WHEN :error IS NOT NULL THEN coalesce(failing_since, now()) END
    """
    _update(db, turn, changes, error=error, rest=rest)


def _update(db: Transaction, turn: Record, changes: str, **parameters: object) -> None:
    db.queue(
        f"UPDATE jobs SET {changes} WHERE kind = :kind AND name = :name AND fence = :fence",
        kind=turn.kind,
        name=turn.name,
        fence=turn.fence,
        **parameters,
    )
