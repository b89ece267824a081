"""Where stock comes from. Each kind of source is a module that returns a read."""

from datetime import datetime
from typing import assert_never
from zoneinfo import ZoneInfo

from app.settings.sources import FileSource, HttpSource, MoySkladSource, SourceSettings, SqlSource
from app.settings.timers import Timers
from app.sources.read import Cursor, Read


def read_source(
    config: SourceSettings, cursor: Cursor, *, now: datetime, timezone: ZoneInfo, timers: Timers
) -> Read:
    """Read once, with no retries. `cursor` is that of the last stored read, or {} to read afresh.

    Raises a `Failure` where the source could not be asked, and `Unreadable` where what it holds
    cannot be trusted.
    """
    # Imported here, so that a process loads only the libraries of its own sources.
    match config:
        case FileSource(url=None):
            from app.sources.file import read_files

            return read_files(config, cursor, now, timezone)
        case FileSource():
            from app.sources.http import read_download

            return read_download(config, cursor, now, timezone, timers)
        case HttpSource():
            from app.sources.http import read_api

            return read_api(config, cursor, now, timezone, timers)
        case SqlSource():
            from app.sources.sql import read_query

            return read_query(config, cursor, now, timezone, timers)
        case MoySkladSource():
            from app.sources.moysklad import read_stock

            return read_stock(config, cursor, now, timezone, timers)
        case _:
            assert_never(config)
