"""How far a sync that a person asked for has got. It waits out cooldowns, but not outages."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from app.db.engine import Transaction, transaction
from app.db.jobs import Job
from app.db.setbacks import MOST_SETBACKS
from app.db.warehouses import REACHABLE
from app.jobs.account import Account
from app.ledger import access
from app.settings.model import Settings

# Three tries are not an outage yet, and nor is a short 429.
_WORTH_WAITING_FOR = """(
    gates.cause IS NULL OR gates.blocked_until <= now()
    OR gates.cause = 'throttled' AND closings <= 3 AND blocked_until < now() + interval '1 minute'
)"""

_UNFINISHED = f"""
    SELECT kind, name FROM jobs
    WHERE CASE
        WHEN error IS NOT NULL AND started_at >= :since THEN started_at > finished_at OR EXISTS (
            SELECT FROM gates
            WHERE owner = name AND lane = kind AND reason IS NOT NULL AND {_WORTH_WAITING_FOR}
        )
        WHEN kind <> 'read_back' THEN coalesce(succeeded_at < :since, true)
        ELSE NOT EXISTS (
            SELECT FROM gates WHERE owner = name AND lane = kind AND NOT {_WORTH_WAITING_FOR}
        ) AND (error IS NOT NULL OR coalesce(due_at <= now(), true) OR EXISTS (
            SELECT FROM warehouses JOIN listings
                ON (listings.channel, listings.warehouse) = (warehouses.channel, warehouses.id)
            WHERE warehouses.channel = jobs.name AND {REACHABLE}
              AND check_at IS NOT NULL AND adopting
        ))
    END
    ORDER BY kind DESC, name
"""

_WAITING = f"""
    SELECT count(*) FROM listings
    WHERE channel = :channel AND warehouse = ANY(CAST(:warehouses AS bigint[]))
      AND urgency IS NOT NULL AND setbacks < {MOST_SETBACKS}
      AND differs_since <= coalesce(CAST(:planned_by AS timestamptz), 'infinity')
      AND ({access.SENDABLE}
           -- A decrease that a read-back is about to allow or forbid.
           OR urgency = 1 AND seen IS NULL AND coalesce(check_at <= now(), true) AND EXISTS (
               SELECT FROM jobs WHERE kind = 'read_back' AND name = :channel AND error IS NULL
           ))
      AND NOT EXISTS (
          SELECT FROM gates WHERE owner = :channel AND lane = 'write' AND NOT {_WORTH_WAITING_FOR}
      )
"""


@dataclass(frozen=True)
class Progress:
    reading: list[Job]
    waiting: int
    confirmed: int
    time_left: timedelta

    @property
    def done(self) -> bool:
        return not self.reading and not self.waiting


def jobs_of_a_sync(settings: Settings) -> list[Job]:
    channels = settings.channels
    return [
        *(Job("orders", name) for name, channel in channels.items() if channel.orders),
        *(Job("sync", name) for name in settings.sources),
        *(Job("catalogue", name) for name in channels),
    ]


class Follower:
    """Make it before asking for the work."""

    def __init__(self, settings: Settings) -> None:
        self._accounts = [Account(settings, name) for name in settings.channels]
        # Changes that come after the reads are left out, or a busy shop would never be done.
        self._planned_by: datetime | None = None
        with transaction() as db:
            self.since = db.now()

    def look(self) -> Progress:
        with transaction() as db:
            reading = [Job(*row) for row in db.all(_UNFINISHED, since=self.since)]
            if not reading and self._planned_by is None:
                self._planned_by = db.now()
            waits = [self._wait_of(db, account) for account in self._accounts]
            confirmed = db.value("SELECT sum(accepted) FROM writes WHERE at >= :t", t=self.since)
        return Progress(
            reading if self._planned_by is None else [],
            waiting=sum(count for count, _ in waits),
            confirmed=confirmed or 0,
            time_left=max(time for _, time in waits),
        )

    def _wait_of(self, db: Transaction, account: Account) -> tuple[int, timedelta]:
        allowed = access.current(db, account.name, even_if_behind=True)
        count = db.value(_WAITING, **allowed.parameters, planned_by=self._planned_by)
        return count, account.time_to_send(db, count)
