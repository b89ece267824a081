"""Tasks that used up their tries. The work itself still waits in the ledger."""

from collections.abc import Sequence
from datetime import timedelta

from app.db.engine import Transaction
from app.redaction import redact


def record(
    db: Transaction, *, task: str, subject: str, task_id: str, error: BaseException, trace: str
) -> None:
    """One cause keeps one open letter. Celery may report a failure twice; it counts once."""
    db.run(
        """
        INSERT INTO dead_letters AS letter (task, subject, cause, error, trace, task_id)
        VALUES (:task, :subject, :cause, :error, :trace, :task_id)
        ON CONFLICT (task, subject, cause) WHERE closed_at IS NULL DO UPDATE
        SET error = excluded.error, trace = excluded.trace, task_id = excluded.task_id,
            times = letter.times + 1, last_at = now()
        WHERE letter.task_id <> excluded.task_id
        """,
        task=task,
        subject=subject,
        cause=type(error).__name__,
        error=redact(str(error) or type(error).__name__),
        trace=redact(trace),
        task_id=task_id,
    )


def close_unrepeated(db: Transaction, tasks: Sequence[str], quiet_for: timedelta) -> None:
    """Of those that have stopped failing: these tasks, and a push with nothing left to send."""
    db.run(
        """
        UPDATE dead_letters SET closed_at = now()
        WHERE closed_at IS NULL AND last_at < now() - :quiet_for AND (
            task = ANY(:tasks) OR task = 'tasks.push'
            AND NOT EXISTS (SELECT FROM listings WHERE channel = subject AND urgency IS NOT NULL)
        )
        """,
        tasks=list(tasks),
        quiet_for=quiet_for,
    )


def close(db: Transaction, task: str, subject: str) -> None:
    """The work has now succeeded."""
    db.queue(
        """
        UPDATE dead_letters SET closed_at = now()
        WHERE task = :task AND subject = :subject AND closed_at IS NULL
        """,
        task=task,
        subject=subject,
    )
