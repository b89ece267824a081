"""One round of the watch: judge, tell, and say to the outside that syncing works.

The watchdog makes the rounds, and the probe makes them when the watchdog does not.
"""

import json
import logging
from concurrent import futures
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from app.alerts import courier, dead_man, destinations, mutes, outbox, sentry
from app.alerts.wording import speaking
from app.db.engine import DatabaseDown, Transaction, transaction
from app.errors import Problem
from app.health import conditions, digest
from app.health.facts import Facts
from app.health.kinds import Condition
from app.health.roster import Roster
from app.health.telling import Teller
from app.net.background import in_background
from app.settings.model import Settings

log = logging.getLogger(__name__)

WATCHDOG = "watchdog"
"""The name of its heartbeat."""


@dataclass(frozen=True)
class Round:
    roster: Roster
    muted: set[str]
    ping_due: bool
    """Syncing works, and it is time to say so."""


def make_round(
    survey: conditions.Survey, *, interrupted: bool = False, last: bool = False
) -> Round:
    """Waits for no destination. `interrupted`: work has not been possible until now.

    Raises `DatabaseDown`.
    """
    settings = survey.settings
    with speaking(settings.language), conditions.database_errors():
        with transaction(conditions.PATIENCE_SECONDS) as db:
            _note_interruption(db, settings, interrupted or survey.queues is None)
        with survey.reading() as facts:
            roster, halted, heads = facts.roster, facts.halted, _queue_heads(facts)
            syncing = conditions.syncing_works(facts, survey.found)
        with transaction(conditions.PATIENCE_SECONDS) as db:
            muted = set(mutes.muted(db))
            opened = Teller(db, settings, muted, last).tell(survey.found)
            _note_work(db, halted, heads)
            _post_digest(db, settings, survey.found)
            ping_due = syncing and (last or _claim_ping(db, settings))
            awaited = outbox.awaiting(db)
    courier.set_off(settings, awaited)
    for each in opened:
        if not each.notice or each.kind == "crash":
            report(settings, each)
    return Round(roster, muted, ping_due)


def stand_in(settings: Settings) -> Round | None:
    """For the probe: a round, unless the watchdog has just made one."""
    with transaction() as db:
        if db.value(
            "SELECT worked_at > now() - :lately FROM heartbeats WHERE name = :name",
            name=WATCHDOG,
            lately=settings.timers.probe * 1.5,
        ):
            return None
    with speaking(settings.language):
        made = make_round(conditions.Survey(settings))
    if made.ping_due:
        vouch(settings)
    return made


def conclude(settings: Settings) -> None:
    """For the end of `run --once`, while its workers are still up: tell all, and see it out."""
    try:
        with speaking(settings.language):
            made = make_round(conditions.Survey(settings), last=True)
        pings = [vouch(settings)] if made.ping_due else []
        courier.deliver(settings)
        futures.wait(pings)
    except DatabaseDown as error:
        log.error("No alert could be sent: %s", error)
    sentry.flush()


def vouch(settings: Settings, *, every: timedelta | None = None) -> futures.Future[None]:
    """Tell the dead-man URL and Sentry that syncing works, and how often they will hear it."""
    sentry.check_in(every)
    return in_background(partial(_ping, settings))


def report(settings: Settings, condition: Condition) -> None:
    if not condition.raised:
        name = condition.subject.partition("/")[0]
        role = "source" if name in settings.sources else "channel"
        sentry.report_problem(condition.message, {"step": condition.kind, role: name})


def forget_old(settings: Settings) -> None:
    chosen = destinations.configured(settings.alerts, settings.timers)
    with transaction() as db:
        db.run("DELETE FROM conditions WHERE closed_at < now() - interval '7 days'")
        db.run("DELETE FROM outbox WHERE at < now() - interval '7 days' AND status <> 'dead'")
        db.run(
            "DELETE FROM gates WHERE lane = :lane AND owner <> ALL(CAST(:owners AS text[]))",
            lane=outbox.LANE,
            owners=[outbox.gate(settings, each).owner for each in chosen],
        )
        db.run(
            "DELETE FROM heartbeats WHERE greatest(started_at, worked_at) < now() - :age",
            age=settings.health.forget_after,
        )


def _note_interruption(db: Transaction, settings: Settings, interrupted: bool) -> None:
    """Where nobody has looked for a while, the service was stopped or its database away."""
    db.run(
        """
        INSERT INTO vigil (id) VALUES (1) ON CONFLICT (id) DO UPDATE
        SET (checked_at, servers_since, workers_since) = (
            SELECT now(), CASE WHEN anew THEN now() ELSE vigil.servers_since END,
                   CASE WHEN anew THEN now() ELSE vigil.workers_since END
            FROM (SELECT :interrupted OR vigil.checked_at < now() - :gap AS anew) AS _
        )
        """,
        interrupted=interrupted,
        gap=max(3 * settings.timers.probe, settings.health.silence * 2 / 3),
    )


def _queue_heads(facts: Facts) -> dict[str, list[object]]:
    heads = {}
    for name, queue in (facts.queues or {}).items():
        if queue.head is not None:
            known = facts.vigil.queue_heads.get(name, [None])
            heads[name] = known if known[0] == queue.head else [queue.head, facts.now.isoformat()]
    return heads


def _note_work(db: Transaction, halted: bool, heads: dict[str, list[object]]) -> None:
    db.run(
        """
        UPDATE vigil SET queue_heads = CAST(:heads AS jsonb),
                         workers_since = CASE WHEN :halted THEN now() ELSE workers_since END
        WHERE :halted OR queue_heads <> CAST(:heads AS jsonb)
        """,
        halted=halted,
        heads=json.dumps(heads),
    )


def _post_digest(db: Transaction, settings: Settings, found: list[Condition]) -> None:
    now, posted_on = db.first("SELECT now(), digest_on FROM vigil")
    day = digest.latest_day(settings, now)
    if day and (posted_on is None or day > posted_on):
        db.run("UPDATE vigil SET digest_on = :day", day=day)
        if posted_on:  # A first start has no day behind it.
            standing = [each for each in conditions.shown(found) if not each.pending]
            outbox.post(db, settings, digest.compose(db, settings, standing))


def _claim_ping(db: Transaction, settings: Settings) -> bool:
    # Half a round early, or each ping would wait for the round after its time.
    every = settings.health.ping_every - settings.timers.probe / 2
    due = "UPDATE vigil SET pinged_at = now() WHERE coalesce(pinged_at <= now() - :every, true)"
    return db.run(due, every=every) > 0


def _ping(settings: Settings) -> None:
    if url := settings.alerts.dead_man_url:
        try:
            dead_man.ping(url, settings.timers)
        except Problem as problem:
            log.warning("%s", problem)
