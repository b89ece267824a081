"""What a person does with dead letters. A retry or a drop is on record in `actions`."""

from collections.abc import Sequence
from typing import get_args

from app.alerts import outbox
from app.db import actions, jobs
from app.db.engine import Record, Transaction
from app.errors import Problem
from app.net import gates


def listed(db: Transaction, *, closed_too: bool = False) -> Sequence[Record]:
    return db.all(
        "SELECT * FROM dead_letters WHERE closed_at IS NULL OR :closed_too ORDER BY id",
        closed_too=closed_too,
    )


def find(db: Transaction, number: int) -> Record:
    if letter := db.first("SELECT * FROM dead_letters WHERE id = :id", id=number):
        return letter
    raise Problem(f"There is no dead letter {number}. To see them: stocksync dead-letters list")


def retry(db: Transaction, letter: Record, who: str) -> None:
    """Closes it and has its work tried now. If that fails, there is a new letter."""
    if letter.task == outbox.TASK:
        outbox.revive(db, letter.subject)
    else:
        gates.reopen(db, letter.subject)
    for kind in get_args(jobs.Kind):
        if (job := jobs.Job(kind, letter.subject)).task == letter.task:
            jobs.request(db, job)
    _close(db, letter, who, "retry")


def drop(db: Transaction, letter: Record, who: str) -> None:
    """Stock that waits is still sent; a message is given up."""
    if letter.task == outbox.TASK:
        outbox.discard_dead(db, letter.subject)
    _close(db, letter, who, "drop")


def _close(db: Transaction, letter: Record, who: str, verb: str) -> None:
    db.run("UPDATE dead_letters SET closed_at = now() WHERE id = :id", id=letter.id)
    actions.record(db, who, f"dead-letters {verb} {letter.id}")
