"""A dry run: what a sync would send now. The source's read is planned from, then rolled back."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from app.db import jobs
from app.db.engine import BULK_SECONDS, Record, Transaction, transaction
from app.db.jobs import Job
from app.jobs import singleton, sync
from app.jobs.progress import Follower
from app.jobs.work import WORK
from app.ledger import doubt
from app.ledger.locks import lock_channel_for_planning
from app.net import gates
from app.net.failures import TryAgain
from app.net.gates import GaveUp
from app.settings.model import Settings
from app.sources.read import Read
from app.stock import configuration, intake, matching

# Going live adopts only what the marketplace has a row for, so the rest is sent even if it is zero.
_LISTINGS = """(
    SELECT channel, warehouse, offer, urgency, desired, shows,
           :full OR desired IS DISTINCT FROM shows AND parked_until IS NULL AS sent
    FROM listings JOIN warehouses USING (channel), LATERAL (
        SELECT CASE WHEN live OR seen IS NOT NULL OR desired > 0 THEN confirmed END AS shows
    ) AS _
    WHERE id = warehouse AND desired IS NOT NULL
) AS listings"""
_PAUSED = "the channel is paused, so none of it is sent until `stocksync resume`"


@dataclass(frozen=True)
class Preview:
    warehouses: Sequence[Record]
    """`channel`, `id`, `live`, `fault`, and counts: `matched`, `up`, `down`, `zero`, `unknown`."""
    changes: Sequence[Record]
    """The most urgent: `channel`, `warehouse`, `item`, `confirmed` and `desired`."""
    unlisted: dict[str, int]
    guarded: int
    skipped: int
    problems: list[str]


def preview(settings: Settings, *, full: bool = False, most: int | None = 50) -> Preview:
    """Writes no stock. What it learns of the channels is kept, as a sync would keep it."""
    configuration.apply(settings)
    _doubt_observed(settings)
    _read_channels(settings)
    with transaction() as db:
        sources = db.all(
            "SELECT *, now() FROM sources WHERE name IN :names ORDER BY name",
            names=tuple(settings.sources),
        )
    reads = {known.name: sync.fetch(settings, known, afresh=True) for known in sources}
    with rehearsal(settings, reads) as db:
        return Preview(
            warehouses=_counts(db, full),
            changes=_changes(db, full, most),
            unlisted={name: matching.count(db, name) for name in settings.channels},
            guarded=db.value("SELECT count(*) FROM stock WHERE guard IS NOT NULL"),
            skipped=sum(read.skipped_count for read in reads.values()),
            problems=db.column(
                """
                SELECT DISTINCT format('Channel "%s": %s', name, error) FROM jobs
                WHERE kind <> 'sync' AND error IS NOT NULL
                """
            ),
        )


@contextmanager
def rehearsal(settings: Settings, reads: Mapping[str, Read]) -> Iterator[Transaction]:
    """The database as it would be after these reads. All of it is rolled back."""
    with transaction(BULK_SECONDS, commit=False) as db:
        for name in sorted(reads):
            intake.lock_source(db, name)
        for name, read in reads.items():
            sync.take_in(db, settings, name, read, intake.stage(db, read))
        yield db


def work_here(settings: Settings, job: Job) -> None:
    """Do a due job in this process, or give a running service that has it a moment."""
    with suppress(TryAgain, GaveUp):  # It is on the job's record.
        singleton.run(settings, job, WORK[job.kind], tick=False)
    time.sleep(0.05)


def _doubt_observed(settings: Settings) -> None:
    """Somebody else writes there, so its figures are read afresh, as they are on going live."""
    for name, channel in settings.channels.items():
        for warehouse in channel.warehouses:
            if warehouse.mode == "observe":
                with transaction(BULK_SECONDS) as db:
                    lock_channel_for_planning(db, name)
                    doubt.adopt_afresh(db, name, warehouse.id)


def _read_channels(settings: Settings) -> None:
    follower = Follower(settings)
    with transaction() as db:
        gates.reopen(db)
        for name in settings.channels:
            jobs.request(db, Job("catalogue", name))
            jobs.request(db, Job("orders", name))
    while unread := [job for job in follower.look().reading if job.kind != "sync"]:
        for job in sorted(unread):
            work_here(settings, job)


def _counts(db: Transaction, full: bool) -> Sequence[Record]:
    return db.all(
        f"""
        SELECT channel, id, live, counts.*,
               coalesce(fault, CASE WHEN paused_at IS NOT NULL THEN :paused END) AS fault
        FROM warehouses AS place JOIN channels ON channels.name = place.channel, LATERAL (
            SELECT count(*) AS matched,
                   count(*) FILTER (WHERE sent AND desired > shows) AS up,
                   count(*) FILTER (WHERE sent AND desired < shows AND desired > 0) AS down,
                   count(*) FILTER (WHERE sent AND desired < shows AND desired = 0) AS zero,
                   count(*) FILTER (WHERE sent AND coalesce(desired = shows, true)) AS unknown
            FROM {_LISTINGS} WHERE channel = place.channel AND warehouse = place.id
        ) AS counts
        WHERE removed_at IS NULL ORDER BY channel, id
        """,
        full=full,
        paused=_PAUSED,
    )


def _changes(db: Transaction, full: bool, most: int | None) -> Sequence[Record]:
    return db.all(
        f"""
        SELECT channel, warehouse, item, shows AS confirmed, desired
        FROM {_LISTINGS} JOIN offers USING (channel, offer)
        WHERE sent ORDER BY urgency, desired, channel, warehouse, item LIMIT :most
        """,
        full=full,
        most=most,
    )
