"""What holds for an export wherever it lies: the time it is as of, and whether it is whole."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from app.settings.sources import WebSource
from app.sources.formats import Tally
from app.sources.read import Cursor, Read, Unreadable
from app.sources.snapshot import Snapshot

_LINE_ENDS = (b"\n", b"\r")
_DOCUMENT_ENDS = (b"]", b"}", b">", b"\0", b"")


def stored_as_of(cursor: Cursor) -> datetime:
    return datetime.fromisoformat(cursor["as_of"])


def read_export(
    snapshot: Snapshot,
    dated: datetime | None,
    config: WebSource,
    cursor: Cursor,
    now: datetime,
    timezone: ZoneInfo,
) -> Read:
    """`dated` is the time written in the export, else its modification time, where known.

    The read is never as of later than our first sight of it, whatever the exporter's clock says.
    """
    moment = min(dated or now, now)
    dated_text = dated.isoformat() if dated else None
    if snapshot.digest != cursor.get("digest"):
        _check_whole(snapshot, cursor)
        read = parse(snapshot, config, moment, timezone, config.items)
    elif dated_text == cursor["dated"]:
        read = Read(stored_as_of(cursor), "unchanged")
    else:
        read = Read(max(moment, stored_as_of(cursor)), "unchanged")
    cursor = {
        "as_of": read.as_of.isoformat(),
        "dated": dated_text,
        "digest": snapshot.digest,
        "size": snapshot.size,
        "ends_its_line": snapshot.last_byte in _LINE_ENDS,
    }
    return replace(read, cursor=cursor)


def parse(
    snapshot: Snapshot, config: WebSource, moment: datetime, timezone: ZoneInfo, items: str | None
) -> Read:
    tally = Tally(config, as_of=moment, timezone=timezone)
    try:
        tally.add_file(snapshot.path, items=items)
        return replace(tally.finish(), as_of=moment)
    except Unreadable as error:
        name = snapshot.path.name
        cause = error.cause.replace(str(snapshot.path), name)
        raise Unreadable(cause if name in cause else f"{name}: {cause}", error.mend) from None


def _check_whole(snapshot: Snapshot, cursor: Cursor) -> None:
    """Half a CSV file parses well, so it is known only by how the export used to end."""
    mid_line = snapshot.last_byte not in _LINE_ENDS + _DOCUMENT_ENDS
    if mid_line and cursor.get("ends_its_line") and snapshot.size < cursor["size"]:
        raise Unreadable(
            f"{snapshot.path.name} looks truncated: it is shorter than the last export and, unlike "
            "that one, stops in the middle of a line. Export it again. If it is whole, "
            "end it with a line break or run: stocksync sync --full"
        )
