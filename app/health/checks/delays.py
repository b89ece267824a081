"""Work that is late with no known cause. Where the cause is known, that alone is told."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from app.alerts.wording import _
from app.db.engine import Record
from app.health.checks import phrases
from app.health.facts import Facts
from app.health.kinds import Condition, lines
from app.jobs.layout import SYNC_QUEUE

_FIRST_READ_FACTOR = 10
_STOP_A_CHANNEL = ("channel_refused", "channel_failing", "throttled", "paused", "items_stuck")
_STOP_ALL = ("sync_overdue", "slow_task")


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    late = list(_late_jobs(facts))
    yield from late
    yield from _long_queues(facts)
    # One that has only just ended still explains a backlog.
    known = facts.open_conditions | {(each.kind, each.subject) for each in [*found, *late]}
    for channel in facts.channels:
        explained = facts.halted or any(
            kind in _STOP_ALL or (kind in _STOP_A_CHANNEL and subject == channel.name)
            for kind, subject in known
        )
        yield from _late_writes(facts, channel.name, folded=explained)


def _late_jobs(facts: Facts) -> Iterator[Condition]:
    limits, working_for = facts.limits, facts.age(facts.workers_since)
    overdue: dict[str, timedelta] = {}
    for job in facts.jobs:
        if job.error:
            continue  # It is told of as failing.
        title = f"{job.name} ({phrases.step(job.kind)})"
        allowed = _time_allowed(facts, job) if job.running else timedelta()
        # Longer than it takes to find a stalled worker, however short the interval.
        patience = allowed + max(
            limits.missed_syncs * (job.interval or timedelta()),
            limits.silence + 2 * facts.settings.timers.probe,
        )
        if job.running and (taken := facts.age(job.started_at)) > allowed:
            yield Condition(
                "slow_task",
                f"{job.name}/{job.kind}",
                lines(
                    _("A task has been going on for {time}: {task}", time=taken, task=title),
                    _("There is no fresh data from it until it ends."),
                    _("Check that service and this machine's load: stocksync check"),
                ),
                at_risk=bool(job.interval) and taken > patience,
                pending=working_for <= allowed,
                folded=facts.halted,
            )
        elif job.interval and facts.age(job.finished_at or facts.workers_since) > patience:
            overdue[title] = patience
    if overdue:
        yield Condition(
            "sync_overdue",
            "",
            lines(
                _("No successful sync for several intervals: {tasks}", tasks=", ".join(overdue)),
                _("The marketplaces may be showing old figures."),
                _("Look at the workers' logs, and try it: stocksync sync --wait"),
            ),
            at_risk=True,
            pending=working_for <= min(overdue.values()),
            folded=facts.halted,
        )


def _time_allowed(facts: Facts, job: Record) -> timedelta:
    """A source whose full read takes minutes every night must not be an alarm every night."""
    usual = facts.limits.slow_task
    if job.succeeded_at is None:
        return usual * _FIRST_READ_FACTOR
    if facts.age(job.started_at) <= usual:
        return usual
    longest = facts.db.value(
        """
        SELECT max(finished_at - started_at) FROM runs
        WHERE kind = :kind AND name = :name AND status = 'done'
        """,
        kind=job.kind,
        name=job.name,
    )
    return max(usual, 2 * (longest or usual / 2))


def _long_queues(facts: Facts) -> Iterator[Condition]:
    limits, settings = facts.limits, facts.settings
    most_syncs = max(limits.waiting_syncs, 2 * (len(settings.sources) + len(settings.channels)))
    findings = [
        _(
            'Queue "{name}" is backed up. Messages: {count}; the first has waited {time}.',
            name=name,
            count=queue.length,
            time=head_age(facts, name),
        )
        for name, queue in (facts.queues or {}).items()
        if queue.length > (most_syncs if name == SYNC_QUEUE else limits.queue_length)
        or head_age(facts, name) > limits.queue_age
    ]
    if findings:
        yield Condition(
            "queue_long",
            "",
            lines(
                *findings,
                _("Changes may reach the marketplaces late."),
                _("Check this machine's load, or add a worker. For the latest: stocksync status"),
            ),
            pending=facts.age(facts.workers_since) < limits.silence,
            folded=facts.halted,
        )


def head_age(facts: Facts, name: str) -> timedelta:
    """How long a queue's next message has been seen to stand first."""
    head, seen_at = (facts.vigil.queue_heads if facts.vigil else {}).get(name, (None, None))
    if head is None or not facts.queues or head != facts.queues[name].head:
        return timedelta()
    return facts.age(datetime.fromisoformat(seen_at))


def _late_writes(facts: Facts, name: str, *, folded: bool) -> Iterator[Condition]:
    """A backlog that moves is the marketplace's limit at work, however long it is."""
    places = [each for each in facts.live(name) if each.reachable and not each.refusal]
    cooldown = facts.settings.channels[name].item_cooldown
    working_for = facts.age(facts.workers_since)
    mend = _("To see why: stocksync explain SKU. To try again: stocksync sync --wait")

    limit = facts.limits.sell_out_waiting + cooldown
    waited = _longest(facts, [each.sold_out_since for each in places])
    # Fresh sell-outs that pass an old one by are no sign that its turn is coming.
    if waited > limit and not _wrote(facts, name, limit, sell_out_after=limit / 4):
        headline = _(
            'A sold-out item has waited {time} to be set to zero on channel "{name}".',
            time=waited,
            name=name,
        )
        message = lines(
            headline, _("It may still be on sale there."), phrases.backlog(facts, name), mend
        )
        pending = working_for <= limit
        yield Condition(
            "sell_out_waiting", name, message, at_risk=True, pending=pending, folded=folded
        )
        folded = True

    limit = facts.limits.change_waiting + cooldown
    waited = _longest(facts, [each.waiting_since for each in places])
    if waited > limit and not _wrote(facts, name, limit):
        headline = _('Channel "{name}" has confirmed nothing for {time}.', time=limit, name=name)
        message = lines(headline, phrases.backlog(facts, name), mend)
        pending = working_for <= limit
        yield Condition(
            "backlog_stuck", name, message, at_risk=True, pending=pending, folded=folded
        )


def _longest(facts: Facts, starts: list[datetime | None]) -> timedelta:
    return max((facts.age(start) for start in starts if start), default=timedelta())


def _wrote(
    facts: Facts, channel: str, within: timedelta, sell_out_after: timedelta | None = None
) -> bool:
    return bool(
        facts.db.value(
            """
            SELECT true FROM writes
            WHERE channel = :channel AND at > now() - :within AND accepted > 0
              AND (:seconds IS NULL OR sell_out_seconds >= :seconds)
            LIMIT 1
            """,
            channel=channel,
            within=within,
            seconds=sell_out_after.total_seconds() if sell_out_after else None,
        )
    )
