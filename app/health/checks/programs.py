"""Workers, beat and the watchdog: do they work, and have any died?"""

from collections.abc import Iterator
from datetime import timedelta

from app.alerts.retelling import retold
from app.alerts.wording import _
from app.health.facts import Facts
from app.health.kinds import Condition, lines


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    yield from _stalled_workers(facts) if facts.roster.expected("worker") else _no_worker(facts)
    yield from _beat(facts)
    yield from _watchdog(facts)
    yield from _crashes(facts)


def _excused(facts: Facts, silence: timedelta) -> bool:
    return facts.roster.unexcused(silence) <= facts.limits.silence


def _no_worker(facts: Facts) -> Iterator[Condition]:
    silence = min(map(facts.roster.silence, facts.roster.of("worker")), default=facts.age())
    if silence > facts.limits.silence:
        yield Condition(
            "no_worker",
            "",
            lines(
                _("No worker is running."),
                _("No stock is being synced, so the marketplaces may sell what has run out."),
                _("Start the service: stocksync run"),
            ),
            at_risk=True,
            pending=_excused(facts, silence),
            folded=facts.queues is None,
        )


def _stalled_workers(facts: Facts) -> Iterator[Condition]:
    roster = facts.roster
    if not (stalled := roster.stalled("worker")):
        return
    lively = roster.lively("worker")
    silence = max(map(roster.silence, stalled))
    names = [each.name for each in (stalled if lively else roster.expected("worker"))]
    yield Condition(
        "worker_stalled",
        "",
        lines(
            _("A worker has run no task for {time}: {names}", time=silence, names=", ".join(names)),
            _("The other workers go on syncing.")
            if lively
            else _("No stock is being synced, so the marketplaces may sell what has run out."),
            _("`stocksync run` and Compose restart it. For the latest: stocksync status"),
            _("If it is gone for good: stocksync watch --forget {name}", name=stalled[0].name),
        ),
        at_risk=not lively,
        pending=_excused(facts, silence),
        folded=facts.queues is None,
    )


def _beat(facts: Facts) -> Iterator[Condition]:
    roster = facts.roster
    silence = min(map(roster.silence, roster.of("beat")), default=facts.age())
    if silence > facts.limits.silence:
        yield Condition(
            "beat_stalled",
            "",
            lines(
                _("Beat, the scheduler, is not ticking."),
                _("No stock is being synced, so the marketplaces may sell what has run out."),
                _("`stocksync run` and Compose restart it. Otherwise, run: celery -A app beat"),
            ),
            at_risk=True,
            pending=_excused(facts, silence),
            folded=facts.queues is None or not roster.lively("worker"),
        )


def _watchdog(facts: Facts) -> Iterator[Condition]:
    """It is missed only by workers that it has watched: `run --once` starts none."""
    roster = facts.roster
    for watchdog in roster.of("watchdog"):
        silence = roster.silence(watchdog)
        outlived = any(facts.age(each.started_at) > silence for each in roster.lively("worker"))
        missed = outlived or ("watchdog_gone", "") in facts.open_conditions
        if missed and facts.limits.silence < silence < facts.limits.forget_after:
            yield Condition(
                "watchdog_gone",
                "",
                lines(
                    _("The watchdog has been silent for {time}.", time=silence),
                    _("Syncing goes on, but a stall of the workers would go unreported."),
                    _("`stocksync run` and Compose restart it. Otherwise, run: stocksync watch"),
                ),
                pending=_excused(facts, silence),
                folded=facts.halted,
            )


def _crashes(facts: Facts) -> Iterator[Condition]:
    """Leaves out a program that died of something already told, or was killed for it."""
    crashes = facts.db.all(
        """
        SELECT process, reason, task, subject, max(at) AS at FROM crashes
        WHERE at > now() - :lately AND NOT EXISTS (
            SELECT FROM conditions
            WHERE kind IN ('worker_stalled', 'beat_stalled', 'watchdog_gone', 'redis_down',
                           'database_down')
              AND task IS NULL AND at BETWEEN opened_at AND coalesce(closed_at, 'infinity')
        )
        GROUP BY process, reason, task, subject ORDER BY max(at) DESC LIMIT 5
        """,
        lately=facts.limits.remember_for,
    )
    if not crashes:
        return
    deaths = [
        _(
            "A process has died: {process}: {reason}",
            process=" ".join(filter(None, [each.process, each.task, each.subject])),
            reason=retold(each.reason),
        )
        for each in crashes
    ]
    yield Condition(
        "crash",
        "",
        lines(
            *deaths,
            _("Its work is being redone, and nothing is lost."),
            _("If it happens again, check the machine's memory and the logs: stocksync status"),
        ),
        notice=True,
        news_at=crashes[0].at,
        raised=any(each.task for each in crashes),
    )
