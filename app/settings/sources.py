"""`[sources.NAME]`: where stock comes from."""

import re
from datetime import time, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from app.settings.values import Interval, LocalPath, Secret, Section, Url, parse_duration, span


def _parse_lag(value: object) -> time | timedelta:
    if isinstance(value, time):
        return value
    if next_day := re.fullmatch(r"next\s+(\d{1,2})[:.](\d\d)", str(value).strip().lower()):
        return time(int(next_day[1]), int(next_day[2]))
    try:
        return parse_duration(value)
    except ValueError as error:
        raise ValueError(f'{error}, or a time on the next day like "next 10:00"') from None


class Columns(Section):
    """How a table is read, where its headers do not say."""

    sku: str | None = None
    """The column that names the goods."""
    quantity: str | None = None
    """The column that holds the figure."""
    warehouse: str | None = None
    """The column that names the warehouse."""
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The encoding of a text that is not UTF-8, such as `cp1251`."""


class BaseSource(Columns):
    interval: Interval | None = None
    """How often it is read; `sync.interval` unless set."""
    timeout: Interval = span("30s")
    """Longest wait for one reply or query."""
    figure: Literal["on_hand", "free"] = "on_hand"
    """`on_hand`: what is on the shelf. `free`: the source reserves orders itself."""
    order_lag: Annotated[time | timedelta, BeforeValidator(_parse_lag)] | None = None
    """When the source knows of an order: `next 10:00` for `on_hand`, `15m` for `free`."""
    max_age: Interval = span("1h")
    """Figures older than this are stale: their listings do not rise."""

    @property
    def lag(self) -> time | timedelta:
        """A duration, or a time of the next calendar day."""
        if self.order_lag is not None:
            return self.order_lag
        return time(10) if self.figure == "on_hand" else timedelta(minutes=15)


class HttpSource(BaseSource):
    kind: Literal["http"]
    url: Url
    """The address that answers with the stock."""
    headers: dict[str, Secret] = Field(default_factory=dict)
    """Sent with every request."""


class FileSource(BaseSource):
    kind: Literal["file"]
    path: LocalPath
    """The export."""
    alert_after: Interval = span("1h")
    """No new export for this long raises an alert."""
    max_age: Interval = span("1d")
    """An export older than this is stale: its listings do not rise."""


SourceSettings = Annotated[HttpSource | FileSource, Field(discriminator="kind")]
