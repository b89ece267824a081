"""The daily post. It comes on a quiet day too, which shows that alerts would."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from app.alerts.wording import _
from app.db.engine import Transaction
from app.health.kinds import Condition, lines
from app.health.telling import MARKS
from app.settings.model import Settings

_LAST_DAY = "> now() - interval '1 day'"


def latest_day(settings: Settings, now: datetime) -> date | None:
    """The last day whose digest has come due; None where there are no digests."""
    if (at := settings.alerts.digest_at) is False:
        return None
    local = now.astimezone(settings.timezone)
    return local.date() - timedelta(days=local.time() < at)


def compose(db: Transaction, settings: Settings, conditions: list[Condition]) -> str:
    opened = db.value(f"SELECT count(*) FROM conditions WHERE opened_at {_LAST_DAY}")
    return lines(
        "📋 " + _("stocksync: the last 24 hours"),
        *activity(db, settings),
        _("Alerts raised: {count}.", count=opened),
        _("Open now:") if conditions else _("No problem is open."),
        *(f"{MARKS[each.level]} {each.headline}" for each in conditions),
    )


def activity(db: Transaction, settings: Settings) -> Iterator[str]:
    """A line for each source and each channel, of the last day."""
    for source in db.all(
        f"""
        SELECT sources.name, sources.rows, count(id) AS reads, coalesce(sum(changed), 0) AS changed
        FROM sources LEFT JOIN runs
            ON kind = 'sync' AND runs.name = sources.name AND status = 'done'
           AND started_at {_LAST_DAY}
        GROUP BY sources.name ORDER BY sources.name
        """
    ):
        if source.name in settings.sources:
            yield _(
                'Source "{name}": rows: {rows}, reads: {reads}, changes: {changed}.',
                **source._asdict(),
            ) + ("" if source.changed else " " + _("Nothing in it has changed all day."))
    for name in settings.channels:
        yield _channel(db, name)


def _channel(db: Transaction, name: str) -> str:
    day = db.first(
        f"""
        SELECT * FROM (
            SELECT coalesce(sum(sent), 0) AS sent, coalesce(sum(accepted), 0) AS accepted,
                   max(sell_out_seconds) AS slowest
            FROM writes WHERE channel = :name AND at {_LAST_DAY}
        ) AS written, (
            SELECT count(DISTINCT (warehouse, offer)) AS observed,
                   count(DISTINCT (warehouse, offer)) FILTER (WHERE seen > expected) AS oversold
            FROM differences WHERE channel = :name AND kind = 'observed' AND at {_LAST_DAY}
        ) AS compared
        """,
        name=name,
    )
    fields = {"name": name, **day._asdict()}
    parts = [_('Channel "{name}": figures sent: {sent}, confirmed: {accepted}.', **fields)]
    if day.slowest is not None:
        parts.append(_("Slowest sell-out: {time}.", time=timedelta(seconds=day.slowest)))
    if day.observed:
        parts.append(
            _(
                "Observed listings that differed: {observed}, showing too much: {oversold} "
                "(stocksync report).",
                **fields,
            )
        )
    return " ".join(parts)
