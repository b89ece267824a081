"""Lays a day out as bars. All lengths are percentages, so the labels keep their size on a phone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from app.health.overview import Point
from app.web.language import spelled

BARS = 72
_BAR = timedelta(days=1) / BARS
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_HOURS_A_TICK = 6
_LOWEST_BAR = 1.5  # So that a zero differs from a time that nothing is known of.

_ROUND_COUNTS = [step * 10**power for power in range(1, 10) for step in (1, 2, 4, 6, 8)]
_ROUND_SECONDS = [2, 4, 10, 20, 40, 60, *(60 * minutes for minutes in (4, 10, 20, 40, 60))] + [
    3600 * hours for hours in (4, 8, 12, 24)
]


class Bar(NamedTuple):
    x: float
    height: float
    label: str


class Tick(NamedTuple):
    x: float
    label: str


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    ticks: list[Tick]
    peak: str
    top: str
    middle: str


def of_counts(points: Sequence[Point], now: datetime, zone: tzinfo) -> Chart | None:
    return _chart(points, now, zone, _ROUND_COUNTS, lambda count: spelled(round(count)))


def of_seconds(points: Sequence[Point], now: datetime, zone: tzinfo) -> Chart | None:
    return _chart(
        points, now, zone, _ROUND_SECONDS, lambda s: spelled(timedelta(seconds=max(s, 1)))
    )


def _chart(
    points: Sequence[Point],
    now: datetime,
    zone: tzinfo,
    tops: Sequence[int],
    say: Callable[[float], str],
) -> Chart | None:
    """Each bar is the highest value of its time. None where there is nothing to draw."""
    first = now - (now - _EPOCH) % _BAR - _BAR * (BARS - 1)
    highest: dict[int, float] = {}
    for at, value in points:
        if 0 <= (bar := (at - first) // _BAR) < BARS:
            highest[bar] = max(value, highest.get(bar, 0))
    if not highest:
        return None
    peak = max(highest.values())
    top = next((each for each in tops if each >= peak), peak)
    starts = [(first + _BAR * bar).astimezone(zone) for bar in range(BARS)]
    bars = [
        Bar(
            round(100 * bar / BARS, 2),
            round(max(100 * value / top, _LOWEST_BAR), 1),
            f"{starts[bar]:%H:%M} · {say(value)}",
        )
        for bar, value in sorted(highest.items())
    ]
    ticks = [
        Tick(round(100 * bar / BARS, 2), f"{start:%H:%M}")
        for bar, start in enumerate(starts)
        if timedelta(hours=start.hour % _HOURS_A_TICK, minutes=start.minute) < _BAR
    ]
    return Chart(bars, ticks, say(peak), say(top), say(top / 2))
