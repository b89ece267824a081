"""Reads a source as a sync would, and says what it gave."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from app.alerts.wording import spelled
from app.channels.protocol import Finding
from app.checks.findings import Findings
from app.db.jobs import Job
from app.errors import Problem
from app.net.lock import singleton
from app.settings.model import Settings
from app.settings.sources import FileSource, SourceSettings
from app.settings.timers import Timers
from app.sources import read_source
from app.sources.formats.wording import listed, quoted, skipped_row
from app.sources.read import Read

_SKIPPED_SHOWN = 5
_TURN_SECONDS = 300


def read_afresh(config: SourceSettings, timezone: ZoneInfo, timers: Timers) -> Read:
    """Stores nothing, and needs no server."""
    return read_source(config, {}, now=datetime.now(UTC), timezone=timezone, timers=timers)


@contextmanager
def in_turn(settings: Settings, name: str) -> Iterator[None]:
    """Keeps the service from reading the source within the block."""
    give_up_at = time.monotonic() + _TURN_SECONDS
    while time.monotonic() < give_up_at:
        with singleton("/".join(Job("sync", name)), settings.timers.lock) as alone:
            if alone:
                yield
                return
        time.sleep(0.1)
    raise Problem("The service has been reading it for minutes on end. See: stocksync status")


def warehouses_of(read: Read) -> Counter[str]:
    """How many rows each named warehouse has."""
    return Counter(place for place, _, _ in read.known_rows() if place)


def describe(read: Read) -> Findings:
    figures = Counter(quantity > 0 for _, _, quantity in read.known_rows())
    yield Finding("ok", f"Rows read: {figures.total():,}, of them in stock: {figures[True]:,}.")
    if read.columns:
        taken = (f"{role} = {quoted(header)}" for role, header in read.columns.items())
        yield Finding("ok", f"Columns taken: {', '.join(taken)}.")
    if warehouses := warehouses_of(read):
        yield Finding("ok", f"Its warehouses: {listed(sorted(warehouses))}.")
    if read.coverage == "changes":
        yield Finding("warning", "It lists only changes, so the SKUs it leaves out are not known.")
    elif not figures[True]:
        yield Finding("warning", "Nothing is in stock. Is the right column taken as the quantity?")
    if read.skipped_count:
        lines = map(skipped_row, read.skipped[:_SKIPPED_SHOWN])
        yield Finding("warning", "\n".join([f"Rows skipped: {read.skipped_count:,}.", *lines]))


def judge(read: Read, config: SourceSettings) -> Findings:
    """What the read says of the source's settings."""
    if isinstance(config, FileSource):
        yield _age(read, config)
    if read.free_stock and config.figure != "free":
        yield Finding(
            "warning",
            "The quantity's header says that it is free stock. If the source reserves marketplace "
            'orders itself, set figure = "free", or they are taken off twice.',
        )


def _age(read: Read, config: FileSource) -> Finding:
    age = datetime.now(UTC) - read.as_of
    old = f"The export is {spelled(age)} old"
    if age > config.max_age:
        return Finding(
            "error",
            f"{old}, past max_age ({spelled(config.max_age)}), so no figure will rise. "
            "Export it again, or raise max_age.",
        )
    if age > config.alert_after:
        return Finding(
            "warning",
            f"{old}, past alert_after ({spelled(config.alert_after)}), which raises an alert. "
            "Export it more often, or raise alert_after.",
        )
    return Finding("ok", f"{old}.")
