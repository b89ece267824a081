"""Sources: can they be read, are they renewed, and can what they say be believed?"""

from collections.abc import Iterator

from app.alerts.retelling import retold
from app.alerts.wording import _, some
from app.db.engine import Record
from app.health.checks import phrases
from app.health.facts import COUNTED_UP_TO, Facts
from app.health.kinds import Condition, lines


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    syncs = {job.name: job for job in facts.jobs if job.kind == "sync"}
    for source in facts.sources:
        if job := syncs.get(source.name):
            yield from _failing(facts, job)
            yield from _stale(facts, source, job)
        yield from _guarded(facts, source.name)
        yield from _skipped(source)


def _failing(facts: Facts, job: Record) -> Iterator[Condition]:
    if not job.error:
        return
    gate = facts.gates.get((job.name, "sync"))
    closed = gate.reason if gate and gate.cause else None
    blip = facts.age(job.failing_since, facts.workers_since) < facts.limits.failing_for
    letters = phrases.letters(facts, job.name)
    error = retold(closed or job.error, 800)
    yield Condition(
        "source_failing",
        job.name,
        lines(
            _('Source "{name}" cannot be read: {error}', name=job.name, error=error),
            _out_of_date(),
            letters,
            _mend(gate),
        ),
        at_risk=bool(closed) or not blip,
        spoils_sync=True,
        pending=blip and not closed,
        raised=bool(letters),
    )


def _mend(gate: Record) -> str:
    """A refusal or an unreadable export names its own mend; an outage and a 429 do not."""
    if gate and gate.cause == "throttled":
        return _("It is retried after a wait. If this recurs, raise the source's interval.")
    if gate and gate.failures and gate.cause != "refused":
        return _(
            "It is retried automatically. If this lasts, check that the source is up and "
            "can be reached from this machine, then run: stocksync check"
        )
    return _("It is retried automatically. To try it now: stocksync check")


def _stale(facts: Facts, source: Record, job: Record) -> Iterator[Condition]:
    """By its age when last read: while nobody reads it, a new export may be lying there."""
    if not source.as_of or not job.succeeded_at:
        return
    config = facts.settings.sources[source.name]
    alert_after = config.alert_after if config.kind == "file" else config.max_age
    if job.succeeded_at - source.as_of <= min(alert_after, config.max_age):
        return
    yield Condition(
        "source_stale",
        source.name,
        lines(
            _(
                'Source "{name}" has had no new export for {time}.',
                name=source.name,
                time=facts.age(source.as_of),
            ),
            _out_of_date(),
            _("The export is older than max_age, so stock can only be lowered.")
            if source.stale
            else None,
            _("Check that the export is being made, then run: stocksync sync"),
        ),
        at_risk=True,
        spoils_sync=source.stale,
        folded=bool(job.error),
    )


def _out_of_date() -> str:
    return _(
        "Stock stays as it was last read, less marketplace orders. Other sales go "
        "unseen, so what has run out may still be on sale."
    )


def _guarded(facts: Facts, name: str) -> Iterator[Condition]:
    guards = facts.db.all(
        """
        SELECT guard, count(*) AS rows, (array_agg(sku))[1:4] AS skus FROM (
            SELECT guard, sku FROM stock WHERE source = :name AND guard IS NOT NULL LIMIT :most
        ) AS guarded GROUP BY guard ORDER BY guard
        """,
        name=name,
        most=COUNTED_UP_TO,
    )
    if not guards:
        return
    findings = []
    for each in guards:
        fields = {"name": name, "count": phrases.counted(each.rows), "skus": some(each.skus)}
        findings.append(
            _('Source "{name}": too many rows vanished or went to zero: {count} ({skus})', **fields)
            if each.guard == "emptied"
            else _('Source "{name}": too many rows rose sharply: {count} ({skus})', **fields)
        )
    yield Condition(
        "guard",
        name,
        lines(
            *findings,
            _("That looks like a broken export, so a guard keeps their old figures, less orders."),
            _("Mend the export or, if it is right, run: stocksync approve"),
        ),
        at_risk=any(each.guard == "emptied" for each in guards),
        spoils_sync=True,
    )


def _skipped(source: Record) -> Iterator[Condition]:
    if not source.skipped_count:
        return
    examples = [retold(": ".join(map(str, filter(None, row))), 200) for row in source.skipped]
    yield Condition(
        "rows_skipped",
        source.name,
        lines(
            _(
                'Source "{name}" has rows that cannot be read: {count}',
                name=source.name,
                count=source.skipped_count,
            ),
            *examples[:3],
            _("Their SKUs keep their last good figures, and do not rise."),
            _("Mend them in the source. To see them: stocksync check"),
        ),
        notice=True,
    )
