"""`kind = "file"` with a path: one export, or a full one and the changes that followed it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import dropwhile
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from app.net.failures import TryAgain
from app.settings.sources import FileSource
from app.sources import exports, folder
from app.sources.folder import Export
from app.sources.formats import describe
from app.sources.read import Cursor, Read, Row, Unreadable
from app.sources.snapshot import Snapshot
from app.sources.waiting import within

T = TypeVar("T")

_PATIENCE_SECONDS = 10
_MOST_SKIPPED_KEPT = 100
_WIDEST_CLOCK_GAP = timedelta(days=1)


class _Dated(NamedTuple):
    moment: datetime
    export: Export
    changes_only: bool

    @property
    def rank(self) -> tuple[datetime, datetime]:
        """No later than it arrived, or one dated in the future would hide all that follow."""
        return min(self.moment, self.export.arrived), self.moment


def read_files(config: FileSource, cursor: Cursor, now: datetime, timezone: ZoneInfo) -> Read:
    pattern = config.path
    assert pattern is not None
    if _listing(_on_disk(config, partial(folder.find, pattern))) == cursor.get("listing"):
        return Read(exports.stored_as_of(cursor), "unchanged", cursor=cursor)

    patience = min(_PATIENCE_SECONDS, config.timeout.total_seconds() / 2)
    found = _on_disk(config, partial(folder.find_quiet, pattern, patience))
    chain = _on_disk(config, partial(_chain, found, timezone))
    applied = set(cursor.get("applied", ()))
    reads = []
    for dated in dropwhile(lambda dated: dated.export.stamp in applied, chain):
        read = _read_one(config, dated, cursor, now, timezone)
        reads.append(read)
        cursor = read.cursor

    cursor = cursor | {"listing": _listing(found), "applied": [d.export.stamp for d in chain]}
    moment = exports.stored_as_of(cursor)
    if changed := [read for read in reads if read.coverage != "unchanged"]:
        return replace(_combined(changed), as_of=moment, cursor=cursor)
    return Read(moment, "unchanged", cursor=cursor)


def _on_disk(config: FileSource, work: Callable[[], T]) -> T:
    seconds = config.timeout.total_seconds() + 2 * folder.QUIET_SECONDS
    try:
        return within(seconds, str(config.path), work)
    except PermissionError as error:
        raise Unreadable(
            f"{error.filename} may not be read. Give the user that runs stocksync the right to."
        ) from None
    except OSError as error:
        raise TryAgain(f"{config.path} cannot be read: {error.strerror}.") from None


def _listing(found: list[Export]) -> str:
    return hashlib.sha256("\n".join(export.stamp for export in found).encode()).hexdigest()


def _chain(found: list[Export], timezone: ZoneInfo) -> list[_Dated]:
    """The newest full export and the changes since, the oldest first."""
    full: _Dated | None = None
    changes = []
    for export in found:
        if full and export.modified + _WIDEST_CLOCK_GAP < full.rank[0]:
            break  # An export is saved after it is made, so the rest are older still.
        try:
            written, changes_only = describe(export.path, timezone)
        except Unreadable:  # It matters only if it is the newest, and then its parsing says why.
            written, changes_only = None, False
        dated = _Dated(written or export.modified, export, changes_only)
        if changes_only:
            changes.append(dated)
        elif full is None or dated.rank > full.rank:
            full = dated
    changes.sort(key=_order)
    return [full, *(d for d in changes if _order(d) > _order(full))] if full else changes


def _order(dated: _Dated) -> tuple[tuple[datetime, datetime], int, str]:
    return dated.rank, dated.export.modified_ns, dated.export.path.name


def _read_one(
    config: FileSource, dated: _Dated, cursor: Cursor, now: datetime, timezone: ZoneInfo
) -> Read:
    with Snapshot(dated.export.path.name) as snapshot:
        _on_disk(config, partial(folder.copy, dated.export, snapshot))
        return exports.read_export(snapshot, dated.moment, config, cursor, now, timezone)


def _combined(reads: list[Read]) -> Read:
    first, *later = reads
    if not later:
        return first
    changes = {(warehouse, sku): figure for read in later for warehouse, sku, figure in read.rows}
    return replace(
        first,
        rows=_Overlaid(first.rows, changes),
        skipped=[row for read in reversed(reads) for row in read.skipped][:_MOST_SKIPPED_KEPT],
        skipped_count=sum(read.skipped_count for read in reads),
    )


@dataclass(frozen=True)
class _Overlaid:
    """Rows with later figures laid over them, without a second copy of a large export."""

    rows: Iterable[Row]
    changes: dict[tuple[str, str], int | None]

    def __iter__(self) -> Iterator[Row]:
        yield from (row for row in self.rows if row[:2] not in self.changes)
        yield from ((*place, figure) for place, figure in self.changes.items())
