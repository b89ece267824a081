"""Reads, in one transaction, all that conditions are made from. None grows with the catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from app.db.engine import Record, Transaction
from app.db.setbacks import SET_BACK
from app.db.urgency import BY_URGENCY
from app.db.warehouses import REACHABLE
from app.health.queues import Queue
from app.health.roster import Roster
from app.ledger.locks import MAY_LOOK
from app.settings.model import Settings

COUNTED_UP_TO = 10_000
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

ONLOOKED = f"warehouses, LATERAL (SELECT {MAY_LOOK} AS may_look OFFSET 0) AS onlooker"
HERE = "FROM listings WHERE may_look AND channel = warehouses.channel AND warehouse = warehouses.id"
"""The listings of a row of `ONLOOKED`; none while a very large plan is being written."""
_SOLD_OUT = "count(*) FILTER (WHERE desired = 0 AND highest > 0)"

_WAREHOUSES = f"""
    SELECT warehouses.*, {REACHABLE} AS reachable, waiting.*, sold_out.*, refused.*, set_back.*,
           (SELECT min(differs_since) {HERE} AND urgency IS NOT NULL) AS waiting_since,
           (SELECT count(*) FROM (SELECT {HERE} AND unnamed
                                  LIMIT :most) AS _) AS unnamed
    FROM {ONLOOKED}, LATERAL (
        SELECT count(*) AS waiting
        FROM (SELECT {HERE} AND urgency IS NOT NULL ORDER BY urgency LIMIT :most) AS _
    ) AS waiting, LATERAL (
        SELECT count(*) AS sold_out, min(differs_since) AS sold_out_since
        FROM (SELECT differs_since {HERE} AND urgency = 0
              ORDER BY {BY_URGENCY} LIMIT :most) AS _
    ) AS sold_out, LATERAL (
        SELECT count(*) AS refused, {_SOLD_OUT} AS refused_sold_out, max(refused_at) AS refused_at
        FROM (SELECT desired, highest, refused_at {HERE} AND refusal IS NOT NULL LIMIT :most) AS _
    ) AS refused, LATERAL (
        SELECT count(*) AS set_back, {_SOLD_OUT} AS set_back_sold_out
        FROM (SELECT desired, highest {HERE} AND {SET_BACK} AND urgency IS NOT NULL
              LIMIT :most) AS _
    ) AS set_back
    ORDER BY channel, id
"""


@dataclass
class Facts:
    """Each is read when first asked for, so it is of use only while `db` is open."""

    db: Transaction
    settings: Settings
    queues: dict[str, Queue] | None
    """None while Redis is down."""

    def __post_init__(self) -> None:
        # A backlog appears faster than statistics follow; only its index finds the first of it.
        self.db.run("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
        self.now = self.db.now()
        self.limits = self.settings.health

    def age(self, *moments: datetime | None) -> timedelta:
        """Of the latest."""
        return self.now - max(filter(None, moments), default=LONG_AGO)

    @cached_property
    def vigil(self) -> Record:
        """None until somebody has kept watch."""
        return self.db.first("SELECT * FROM vigil")

    @property
    def workers_since(self) -> datetime:
        """No delay from before this is anyone's fault: nothing was there to do the work."""
        return self.vigil.workers_since if self.vigil else LONG_AGO

    @cached_property
    def roster(self) -> Roster:
        return Roster(
            self.db.all("SELECT * FROM heartbeats ORDER BY name"),
            now=self.now,
            servers_since=self.vigil.servers_since if self.vigil else LONG_AGO,
            limits=self.limits,
        )

    @property
    def halted(self) -> bool:
        """No work is being done at all, which explains every delay."""
        return self.queues is None or not self.roster.at_work

    @cached_property
    def open_conditions(self) -> set[tuple[str, str]]:
        rows = self.db.all("SELECT kind, subject FROM conditions WHERE closed_at IS NULL")
        return {(row.kind, row.subject) for row in rows}

    @cached_property
    def jobs(self) -> Sequence[Record]:
        return self.db.all(
            """
            SELECT *, coalesce(started_at > coalesce(finished_at, '-infinity'), false) AS running
            FROM jobs ORDER BY name, kind
            """
        )

    @cached_property
    def gates(self) -> dict[tuple[str, str], Record]:
        return {(row.owner, row.lane): row for row in self.db.all("SELECT * FROM gates")}

    @cached_property
    def sources(self) -> list[Record]:
        rows = self.db.all("SELECT * FROM sources ORDER BY name")
        return [row for row in rows if row.name in self.settings.sources]

    @cached_property
    def channels(self) -> list[Record]:
        rows = self.db.all("SELECT * FROM channels ORDER BY name")
        return [row for row in rows if row.name in self.settings.channels]

    @cached_property
    def warehouses(self) -> Sequence[Record]:
        """Each with counts of its listings, which stop at `COUNTED_UP_TO`."""
        return self.db.all(_WAREHOUSES, most=COUNTED_UP_TO)

    def live(self, channel: str) -> list[Record]:
        return [each for each in self.warehouses if each.channel == channel and each.live]

    def total(self, channel: str, count: str) -> int:
        """One of the counts, over the channel's live warehouses."""
        return sum(getattr(each, count) for each in self.live(channel))

    @cached_property
    def sample(self) -> Record:
        """The probe's latest, or None."""
        return self.db.first("SELECT * FROM samples ORDER BY at DESC LIMIT 1")

    @cached_property
    def dead_letters(self) -> Sequence[Record]:
        return self.db.all(
            """
            SELECT id, task, subject, cause, error, times, first_at FROM dead_letters
            WHERE closed_at IS NULL ORDER BY id LIMIT 100
            """
        )
