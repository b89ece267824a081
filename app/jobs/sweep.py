"""Ends the waits that are over, closes what Redis lost, and keeps history bounded."""

import logging
from datetime import timedelta

from app.db import clock, dead_letters, runs
from app.db.engine import BULK_SECONDS, Transaction, transaction
from app.ledger import doubt
from app.settings.model import Settings
from app.stock import holds, leftovers, plan, reservations, shelves

log = logging.getLogger(__name__)

# Table: the time that a row is judged by, how long it is kept, and which rows may go.
HISTORY = {
    "runs": ("started_at", timedelta(days=2), "true"),
    "writes": ("at", timedelta(days=2), "true"),
    "differences": ("at", timedelta(days=7), "true"),
    "order_lines": ("changed_at", timedelta(days=7), "settled"),
    "crashes": ("at", timedelta(days=7), "true"),
    "heartbeats": ("stopped_at", timedelta(days=1), "true"),
    "dead_letters": ("closed_at", timedelta(days=30), "true"),
    "actions": ("at", timedelta(days=90), "true"),
}
_ROUTINE_TASKS = ("tasks.dispatch", "tasks.finish", "tasks.probe", "tasks.canary")


def sweep(settings: Settings) -> None:
    with transaction(BULK_SECONDS) as db:
        if step := clock.follow_step_back(db):
            log.warning("The clock has been set back by %s", step)
    with transaction() as db:
        doubt.wake_overdue(db)
    with transaction() as db:
        runs.close_overdue(db, chord_patience=settings.timers.visibility_timeout * 2)
        dead_letters.close_unrepeated(db, _ROUTINE_TASKS, quiet_for=settings.timers.probe * 12)
        reservations.forget_old_falls(db)
        _forget_history(db)
    with transaction(BULK_SECONDS) as db:
        holds.end_expired(db)
    with transaction(BULK_SECONDS) as db:
        leftovers.forget_removed(db, settings)
    for source, config in settings.sources.items():
        with transaction(BULK_SECONDS) as db:
            if shelves.note_age(db, source, config.max_age):
                plan.plan_all(db, source)


def _forget_history(db: Transaction) -> None:
    for table, (column, kept_for, which) in HISTORY.items():
        db.run(f"DELETE FROM {table} WHERE {column} < now() - :age AND {which}", age=kept_for)
