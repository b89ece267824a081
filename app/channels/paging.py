"""Reads that take many requests, made one at a time with only a cursor in between."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Self, TypeVar

import msgspec

from app.channels.protocol import Cursor, Page
from app.net.failures import TryAgain

T = TypeVar("T")

Leg = dict[str, Any]
"""One paged query of a walk, as plain JSON."""

LONGEST_PERIOD = timedelta(days=28)
"""Every marketplace takes a period this long in one query."""


class Walk(msgspec.Struct):
    """Queries to page through, one after another."""

    legs: list[Leg]
    token: Any = None
    """The marketplace's own cursor within the first leg."""
    pages: int = 0
    landmark: Any = None

    @classmethod
    def resume(cls, cursor: Cursor | None, plan: Callable[[], list[Leg]] = lambda: [{}]) -> Self:
        return cls(plan()) if cursor is None else msgspec.convert(cursor, cls)

    @property
    def leg(self) -> Leg:
        return self.legs[0]

    def page(self, items: Sequence[T], token: Any = None, then: Sequence[Leg] = ()) -> Page[T]:
        """With no `token` this leg is over. The legs in `then` come right after it."""
        later = [*then, *self.legs[1:]]
        if token is None:
            return Page(items, msgspec.to_builtins(Walk(later)) if later else None)
        if token in (self.token, self.landmark):
            raise TryAgain("The marketplace gave the same page cursor twice, so the read was ended")
        # Brent's method: moving one landmark at each power of two finds a loop of any length.
        landmark = token if self.pages & (self.pages - 1) == 0 else self.landmark
        onward = Walk([self.leg, *later], token, self.pages + 1, landmark)
        return Page(items, msgspec.to_builtins(onward))


def first_pages(read: Callable[[Cursor | None], Page[T]], *, pages: int) -> tuple[list[T], bool]:
    """Their items, and whether that was all."""
    items: list[T] = []
    cursor = None
    for _ in range(pages):
        page = read(cursor)
        items += page.items
        if (cursor := page.next) is None:
            break
    return items, cursor is None


def periods(start: datetime, end: datetime) -> Iterator[tuple[datetime, datetime]]:
    """Cuts a span into periods that one query takes, the latest first; always at least one."""
    while end - start > LONGEST_PERIOD:
        yield end - LONGEST_PERIOD, end
        end -= LONGEST_PERIOD
    yield min(start, end), end


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
