"""The Prometheus exposition. Every figure is read from the record, so any process can serve it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from app.db.engine import DatabaseDown
from app.health import backlog, conditions
from app.health.checks.delays import head_age
from app.health.facts import Facts
from app.health.kinds import Condition
from app.settings.model import Settings

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def render(settings: Settings) -> bytes:
    """With a server down it gives what it can, and the condition that says so."""
    survey = conditions.Survey(settings)
    try:
        with survey.reading() as facts:
            metrics = [*_of_the_service(facts), *_of_the_ledger(facts)]
    except DatabaseDown as error:
        metrics = []
        survey.found.append(conditions.database_down(error))
    return generate_latest(_Collected([*_of_conditions(conditions.shown(survey.found)), *metrics]))


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[Sequence[object]]) -> Metric:
    """Each row is its labels, then its value. A row with no value is left out."""
    family = GaugeMetricFamily(f"stocksync_{name}", meaning, labels=labels.split())
    for *names, value in rows:
        number = value.timestamp() if isinstance(value, datetime) else value
        if isinstance(number, int | float):
            family.add_metric([str(each) for each in names], number)
    return family


def _of_conditions(found: list[Condition]) -> Iterator[Metric]:
    yield _gauge("healthy", "1 while no problem is open.", "", [[conditions.healthy(found)]])
    yield _gauge("at_risk", "1 while stock is at risk.", "", [[any(c.at_risk for c in found)]])
    yield _gauge(
        "condition",
        "1 for each open condition.",
        "kind subject level",
        ((c.kind, c.subject, c.level, 1) for c in found if not c.pending),
    )


def _of_the_service(facts: Facts) -> Iterator[Metric]:
    queues = facts.queues or {}
    yield _gauge(
        "queue_length",
        "Messages in a queue, with those that workers hold.",
        "queue",
        ((name, queue.length) for name, queue in queues.items()),
    )
    yield _gauge(
        "queue_head_age_seconds",
        "How long the next message has stood first.",
        "queue",
        ((name, head_age(facts, name).total_seconds()) for name in queues),
    )
    yield _gauge(
        "last_work_timestamp_seconds",
        "When a program last proved that it works.",
        "role name",
        ((h.role, h.name, h.worked_at) for h in facts.roster.heartbeats if not h.stopped_at),
    )
    yield _gauge(
        "last_success_timestamp_seconds",
        "The start of a job's last successful run.",
        "step name",
        ((job.kind, job.name, job.succeeded_at) for job in facts.jobs),
    )
    yield _gauge(
        "gate_closed",
        "1 while a gate is closed.",
        "owner lane",
        ((*names, gate.cause is not None) for names, gate in facts.gates.items()),
    )
    yield _gauge(
        "dead_letters",
        "Open dead letters.",
        "task",
        Counter(letter.task for letter in facts.dead_letters).items(),
    )
    yield _gauge(
        "outbox_waiting",
        "Messages that have yet to reach a destination.",
        "destination",
        facts.db.all(
            "SELECT destination, count(*) FROM outbox WHERE status = 'waiting' GROUP BY 1"
        ),
    )


def _of_the_ledger(facts: Facts) -> Iterator[Metric]:
    sources = facts.sources
    yield _gauge(
        "source_rows", "Rows in the last read.", "source", ((s.name, s.rows) for s in sources)
    )
    yield _gauge(
        "source_skipped_rows",
        "Rows skipped in the last read.",
        "source",
        ((source.name, source.skipped_count) for source in sources),
    )
    yield _gauge(
        "source_as_of_timestamp_seconds",
        "The time that a source's figures are as of.",
        "source",
        ((source.name, source.as_of) for source in sources),
    )
    yield _gauge(
        "listings",
        "Listings not yet confirmed.",
        "channel state",
        (
            (name, state, count.value)
            for name in facts.settings.channels
            for state, count in backlog.at_a_glance(facts, name)._asdict().items()
        ),
    )
    yield _gauge(
        "sell_out_waiting_since_timestamp_seconds",
        "Since when a warehouse's oldest sell-out has waited.",
        "channel warehouse",
        ((w.channel, w.id, w.sold_out_since) for w in facts.warehouses if w.live),
    )
    writes = facts.db.all(
        """
        SELECT channel, count(*) AS requests, sum(accepted) AS accepted,
               max(sell_out_seconds) AS slowest
        FROM writes WHERE at > now() - interval '5 minutes' GROUP BY channel
        """
    )
    for name, meaning, column in (
        ("recent_write_requests", "Write requests", "requests"),
        ("recent_confirmed_figures", "Figures confirmed", "accepted"),
        ("recent_slowest_sell_out_seconds", "The longest that a sell-out took", "slowest"),
    ):
        rows = ((row.channel, getattr(row, column)) for row in writes)
        yield _gauge(name, f"{meaning} in the last 5 minutes.", "channel", rows)
