"""Sync: read a source, guard and store what it said, and plan from it."""

import logging
from datetime import timedelta

from app import logs
from app.db import jobs, runs
from app.db.engine import BULK_SECONDS, Record, Transaction, transaction
from app.jobs.singleton import Superseded, require_fence
from app.ledger import doubt
from app.net.gates import Gate, GateClosed
from app.redaction import redact
from app.settings.model import Settings
from app.sources import read_source
from app.sources.read import Read, Unreadable
from app.stock import intake, narrowing, reservations

log = logging.getLogger(__name__)


def sync(settings: Settings, turn: Record) -> None:
    gate = Gate(turn.name, "sync", settings.timers)
    with transaction() as db:
        known = db.first("SELECT *, now() FROM sources WHERE name = :name", name=turn.name)
        if (state := gate.look(db)).blocked:
            raise GateClosed(state.reason)
        run = runs.begin(db, "sync", turn.name)
    with logs.context(run=run):
        try:
            with gate.call():
                read = fetch(settings, known, afresh=turn.thorough)
            _store(settings, turn, known, read, run)
        except Exception as error:
            with transaction() as db:
                runs.end(db, run, error=redact(str(error)) or type(error).__name__)
            raise


def fetch(settings: Settings, known: Record, *, afresh: bool) -> Read:
    """`known` is the source's row, with `now`."""
    read = read_source(
        settings.sources[known.name],
        {} if afresh else known.cursor,
        now=known.now,
        timezone=settings.timezone,
        timers=settings.timers,
    )
    # With no cursor the settings have changed, and what is stored was of another export.
    if known.cursor and read.as_of < min(known.as_of, known.now) - timedelta(seconds=1):
        older, newer = (at.astimezone(settings.timezone) for at in (read.as_of, known.as_of))
        raise Unreadable(
            f"The export is of {older:%Y-%m-%d %H:%M:%S}, older than the one already read "
            f"({newer:%Y-%m-%d %H:%M:%S}), so it was not used. Export the stock again."
        )
    return read


def take_in(db: Transaction, settings: Settings, source: str, read: Read, rows: int) -> int:
    """Store a staged read, and all that follows from it. Returns how many rows changed."""
    changed = intake.store(db, source, read, rows, settings.sources[source].max_age)
    reservations.settle(db, settings, source)
    return changed


def _store(settings: Settings, turn: Record, known: Record, read: Read, run: int) -> None:
    read, left_out, digest = narrowing.narrow(turn.name, read, known.rows_digest)
    with transaction(BULK_SECONDS) as db:
        rows = intake.stage(db, read) + left_out
        if intake.lock_source(db, turn.name).revision != known.revision:
            raise Superseded
        require_fence(db, turn)
        changed = take_in(db, settings, turn.name, read, rows)
        if read.coverage != "unchanged":
            db.run("UPDATE sources SET rows_digest = :d WHERE name = :n", d=digest, n=turn.name)
        if turn.thorough:
            _resend_all(db, settings, turn.name)
        jobs.succeeded(db, turn)
        runs.end(db, run, rows=rows, changed=changed)
    if read.coverage != "unchanged":
        log.info("Read %d rows: %d changed, %d skipped", rows, changed, read.skipped_count)


def _resend_all(db: Transaction, settings: Settings, source: str) -> None:
    doubt.resend_all(db, source)
    # Rewriting every figure would undo each order since the last poll, so a poll goes first.
    db.run(
        "UPDATE jobs SET alive_at = NULL WHERE kind = 'orders' AND name = ANY(CAST(:n AS text[]))",
        n=settings.channels_of(source),
    )
