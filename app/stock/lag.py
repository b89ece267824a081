"""Watches when each source really falls, and says where its `figure` or `order_lag` is wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import StrEnum, auto
from math import ceil
from zoneinfo import ZoneInfo

from app.db.engine import Record, Transaction
from app.settings.model import Settings
from app.stock import reservations

FEWEST_ORDERS = 10
_DAY = timedelta(days=1)
_MOST, _NEARLY_ALL = 0.5, 0.8
_LONG_BEFORE = timedelta(hours=3)
_DURATIONS = {
    **{f"{minutes}m": timedelta(minutes=minutes) for minutes in (15, 30)},
    **{f"{hours}h": timedelta(hours=hours) for hours in (1, 2, 4)},
}

# Orders that were judged under other settings say nothing of the present ones.
_LATEST_ORDERS = f"""
    SELECT sku, made_at, shipped_after, fall_due_at, due.due_at, judged_at, fell_when_made,
           CASE WHEN matched = units THEN matched_at END AS matched_at
    FROM (
        SELECT * FROM order_lines JOIN reservations ON line = id
        WHERE source = :source AND state IN ('open', 'shipped') AND NOT released
          AND made_at > greatest(now() - interval '7 days', :first_as_of) AND inherited_at IS NULL
          AND coalesce(judged_at > :since, true)
        ORDER BY judged_at IS NULL, made_at DESC LIMIT 1000
    ) AS latest, {reservations.DUE}
    WHERE latest.due_at IS NOT DISTINCT FROM due.due_at
      AND EXISTS (SELECT FROM stock WHERE source = :source AND sku = latest.sku OFFSET 0)
"""


class Code(StrEnum):
    UNMATCHED = auto()
    """Most orders were due before the source fell: sold units can go back on sale."""
    FALLS_WHEN_ORDERED = auto()
    """An `on_hand` source falls as orders are made, so each is subtracted twice."""
    MATCHED_EARLY = auto()
    """The source falls long before the lag ends, and stock is withheld meanwhile."""


@dataclass(frozen=True)
class Advice:
    source: str
    code: Code
    orders: int
    """How many of the last day's order lines it is true of."""
    out_of: int
    setting: str
    """`figure` or `order_lag`."""
    value: str | None
    """What to set it to. None where the source has not been seen to fall at all."""


def advice(db: Transaction, settings: Settings) -> list[Advice]:
    """At most one for each source, and none from fewer than `FEWEST_ORDERS` orders."""
    sources = db.all(
        "SELECT * FROM sources WHERE name IN :names AND as_of IS NOT NULL ORDER BY name",
        names=tuple(settings.sources),
    )
    days = (_Day(db, settings, source) for source in sources)
    found = (day.falls_when_ordered() or day.unmatched() or day.matched_early() for day in days)
    return [each for each in found if each]


class _Day:
    """A source's orders of the last day."""

    def __init__(self, db: Transaction, settings: Settings, source: Record) -> None:
        self.source: str = source.name
        self.as_of: datetime = source.as_of
        self.config = settings.sources[source.name]
        self.timezone = settings.timezone
        self.orders = db.all(
            _LATEST_ORDERS,
            **reservations.lag_parameters(settings, source.name),
            first_as_of=source.first_as_of,
            since=source.as_of - _DAY,
        )

    def falls_when_ordered(self) -> Advice | None:
        if self.config.figure == "free":
            return None
        # A best-seller is always falling, so each SKU has one voice; and where shipments are
        # matched, the falls are bookings.
        ripe = self.as_of - reservations.REACTS_WITHIN
        made = list({each.sku: each for each in self.orders if each.made_at <= ripe}.values())
        fell = [each for each in made if each.fell_when_made]
        shipped = [each for each in self.orders if each.fall_due_at]
        booked = [each for each in shipped if each.matched_at]
        if not _share(fell, made, _NEARLY_ALL) or _share(booked, shipped, _NEARLY_ALL):
            return None
        return Advice(self.source, Code.FALLS_WHEN_ORDERED, len(fell), len(made), "figure", "free")

    def unmatched(self) -> Advice | None:
        due = [each for each in self.orders if each.judged_at]
        late = [each for each in due if not each.matched_at or each.matched_at > each.judged_at]
        if not _share(late, due, _MOST):
            return None
        return Advice(self.source, Code.UNMATCHED, len(late), len(due), *self._mend(late))

    def matched_early(self) -> Advice | None:
        ripe = self.as_of - timedelta(hours=1)
        fallen = [each for each in self.orders if each.fall_due_at and each.fall_due_at <= ripe]
        early = [o for o in fallen if o.matched_at and _held_to(o) - o.matched_at > _LONG_BEFORE]
        if not _share(early, fallen, _NEARLY_ALL):
            return None
        # Of all that were matched: a lag must suit the slow bookings too.
        text, lag = _lag_for([each for each in fallen if each.matched_at], self.timezone, _down)
        if _length(lag) >= _length(self.config.lag):
            return None
        return Advice(self.source, Code.MATCHED_EARLY, len(early), len(fallen), "order_lag", text)

    def _mend(self, late: Sequence[Record]) -> tuple[str, str | None]:
        matched = [each for each in late if each.matched_at]
        if self.config.figure == "free":
            reserved = [o for o in matched if not o.shipped_after or o.matched_at < o.shipped_after]
            if len(reserved) <= _MOST * len(late):
                return "figure", "on_hand"
        elif len(matched) <= _NEARLY_ALL * len(late):
            shorter_than_usual = _length(self.config.lag) < _length(time(10))
            return "order_lag", "next 10:00" if shorter_than_usual else None
        return "order_lag", _lag_for(matched, self.timezone, _up)[0]


def _held_to(order: Record) -> datetime:
    """A daily export that comes just before the lag ends costs a day. A short outage is no sign."""
    missed = order.judged_at and order.judged_at - order.due_at > _DAY / 2
    moment: datetime = order.judged_at if missed else order.due_at
    return moment


def _share(some: Sequence[Record], whole: Sequence[Record], share: float) -> bool:
    return len(whole) >= FEWEST_ORDERS and len(some) > share * len(whole)


def _lag_for(
    matched: Sequence[Record], timezone: ZoneInfo, rounded: Callable[[timedelta], timedelta]
) -> tuple[str, time | timedelta]:
    """The lag within which nineteen in twenty were matched: as it is written, and as it is read."""
    delay = _nearly_longest([each.matched_at - each.fall_due_at for each in matched])
    for text, duration in _DURATIONS.items():
        if delay <= duration:
            return text, duration
    into_next_day = rounded(
        _nearly_longest([o.matched_at - _next_midnight(o.fall_due_at, timezone) for o in matched])
    )
    if timedelta() <= into_next_day < _DAY:
        at = time(*divmod(into_next_day.seconds // 60, 60))
        return f"next {at:%H:%M}", at
    hours = ceil(delay / timedelta(hours=1))
    return f"{hours}h", timedelta(hours=hours)


def _nearly_longest(delays: list[timedelta]) -> timedelta:
    return sorted(delays)[int(0.95 * len(delays))]


def _next_midnight(moment: datetime, timezone: ZoneInfo) -> datetime:
    return datetime.combine(moment.astimezone(timezone).date() + _DAY, time(), timezone)


def _up(span: timedelta) -> timedelta:
    return span + -span % timedelta(hours=1)


def _down(span: timedelta) -> timedelta:
    """An export that is made once a day must not fall just short of the lag."""
    return span - span % timedelta(minutes=15)


def _length(lag: time | timedelta) -> timedelta:
    """Counted from noon, where it is a time of the next day."""
    if isinstance(lag, timedelta):
        return lag
    return timedelta(hours=12 + lag.hour, minutes=lag.minute)
