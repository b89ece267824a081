"""The whole shop at a glance. Nothing in it takes longer as the catalogue grows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from typing import Literal, NamedTuple

from app.alerts.wording import speaking
from app.db import actions
from app.db.engine import DatabaseDown, Record
from app.health import backlog, conditions, samples
from app.health.backlog import Count
from app.health.facts import Facts
from app.health.kinds import Condition
from app.jobs.account import Account
from app.ledger import access
from app.settings.model import Settings
from app.stock import holds

_ACTIONS_SHOWN = 8


class Flow(StrEnum):
    """How a channel's figures are going out."""

    PAUSED = auto()
    OBSERVED = auto()
    STOPPED = auto()
    ONLY_DOWN = auto()  # Its orders cannot be read.
    SENDING = auto()
    IDLE = auto()


@dataclass(frozen=True)
class Channel:
    name: str
    title: str
    flow: Flow
    held: bool
    """A hold covers all of it."""
    waiting: Count
    sold_out: Count
    refused: Count
    time_left: timedelta
    """For what waits, while the flow is `SENDING`."""
    written_at: datetime | None


class Source(NamedTuple):
    name: str
    rows: int
    as_of: datetime | None
    read_at: datetime | None
    failing: bool


class Point(NamedTuple):
    at: datetime
    value: float


@dataclass(frozen=True)
class Overview:
    """While PostgreSQL is down it holds only the conditions."""

    at: datetime
    conditions: list[Condition]
    syncing: bool = False
    channels: list[Channel] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    sell_out_seconds: list[Point] = field(default_factory=list)
    queued: list[Point] = field(default_factory=list)
    waiting: list[Point] = field(default_factory=list)
    actions: Sequence[Record] = ()
    """The latest first, each with `at`, `who` and `what`."""

    @property
    def verdict(self) -> Literal["risk", "problem", "unproven", "paused", "well"]:
        if any(each.at_risk for each in self.conditions):
            return "risk"
        if not conditions.healthy(self.conditions):
            return "problem"
        if not self.syncing:
            return "unproven"
        return "paused" if any(each.flow is Flow.PAUSED for each in self.channels) else "well"


def overview(settings: Settings, *, language: str = "en", brief: bool = False) -> Overview:
    """With `brief`, only the conditions and whether syncing works."""
    with speaking(language):
        survey = conditions.Survey(settings)
        try:
            with survey.reading() as facts:
                found = conditions.shown(survey.found)
                judged = Overview(facts.now, found, conditions.syncing_works(facts, survey.found))
                return judged if brief else _filled_in(judged, facts)
        except DatabaseDown as error:
            found = [conditions.database_down(error), *survey.found]
            return Overview(datetime.now(UTC), conditions.shown(found))


def _filled_in(judged: Overview, facts: Facts) -> Overview:
    db = facts.db
    history = samples.history(db)
    delays = db.all(
        """
        SELECT date_bin('1 minute', at, 'epoch'), max(sell_out_seconds) FROM writes
        WHERE at > now() - interval '1 day' AND sell_out_seconds IS NOT NULL GROUP BY 1
        """
    )
    rows = {row.name: row for row in facts.channels}
    syncs = {job.name: job for job in facts.jobs if job.kind == "sync"}
    return replace(
        judged,
        channels=[_channel(facts, rows[name]) for name in facts.settings.channels if name in rows],
        sources=[
            Source(row.name, row.rows, row.as_of, job.succeeded_at, bool(job.error))
            for row in facts.sources
            if (job := syncs.get(row.name))
        ],
        sell_out_seconds=[Point(*row) for row in delays],
        queued=[Point(row.at, row.queued) for row in history],
        waiting=[Point(row.at, row.waiting) for row in history],
        actions=actions.latest(db, _ACTIONS_SHOWN),
    )


def _channel(facts: Facts, row: Record) -> Channel:
    db, name = facts.db, row.name
    account = Account(facts.settings, name)
    waiting, sold_out, refused = backlog.at_a_glance(facts, name)
    return Channel(
        name,
        account.channel.title,
        _flow(facts, row, waiting.value),
        held=any(
            hold.warehouse is None and hold.reaches(name, None) for hold in holds.covering(db, ())
        ),
        waiting=waiting,
        sold_out=sold_out,
        refused=refused,
        time_left=account.time_to_send(db, waiting.value),
        written_at=db.value(
            "SELECT max(at) FROM writes WHERE channel = :name AND accepted > 0", name=name
        ),
    )


def _flow(facts: Facts, channel: Record, waiting: int) -> Flow:
    if channel.paused_at:
        return Flow.PAUSED
    if not facts.live(channel.name):
        return Flow.OBSERVED
    allowed, gate = access.current(facts.db, channel.name), facts.gates.get((channel.name, "write"))
    if facts.halted or not allowed.warehouses or (waiting and gate and gate.cause):
        return Flow.STOPPED
    if allowed.blind:
        return Flow.ONLY_DOWN
    return Flow.SENDING if waiting else Flow.IDLE
