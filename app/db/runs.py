"""The record of each sync and each chord. Celery's own is in Redis, which may forget it."""

from datetime import timedelta
from typing import Literal

from app.db.engine import Transaction


def begin(
    db: Transaction,
    kind: Literal["sync", "push"],
    name: str,
    *,
    subtasks: int = 0,
    expected_within: timedelta | None = None,
) -> int:
    run: int = db.value(
        """
        INSERT INTO runs (kind, name, unstarted, expected_by)
        VALUES (:kind, :name, :subtasks, clock_timestamp() + CAST(:within AS interval))
        RETURNING id
        """,
        kind=kind,
        name=name,
        subtasks=subtasks,
        within=expected_within,
    )
    return run


def end(
    db: Transaction, run: int, *, rows: int = 0, changed: int = 0, error: str | None = None
) -> None:
    db.queue(
        """
        UPDATE runs SET status = :status, finished_at = clock_timestamp(), rows = :rows,
                        changed = :changed, error = :error
        WHERE id = :run
        """,
        run=run,
        status="failed" if error else "done",
        rows=rows,
        changed=changed,
        error=error,
    )


def subtask_started(db: Transaction, run: int) -> None:
    db.queue("UPDATE runs SET unstarted = greatest(unstarted - 1, 0) WHERE id = :run", run=run)


def unstarted_subtasks(db: Transaction, channel: str) -> int:
    """Those that are overdue do not count: Redis may have lost them."""
    count: int = db.value(
        """
        SELECT coalesce(sum(unstarted), 0) FROM runs
        WHERE status = 'running' AND kind = 'push' AND name = :channel
          AND expected_by > clock_timestamp()
        """,
        channel=channel,
    )
    return count


def close_overdue(db: Transaction, chord_patience: timedelta) -> None:
    """A chord that never finished, and a sync that a later one has followed, were lost."""
    db.run(
        """
        UPDATE runs SET status = 'lost', finished_at = now()
        WHERE status = 'running' AND CASE kind
            WHEN 'push' THEN expected_by < now() - :patience
            ELSE NOT EXISTS (
                SELECT FROM jobs
                WHERE kind = 'sync' AND name = runs.name AND started_at <= runs.started_at
            )
        END
        """,
        patience=chord_patience,
    )
