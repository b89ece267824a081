"""Stock files and records of every format, read by one set of rules.

A format's library is imported when a file of that format is first met.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import IO, Protocol
from zoneinfo import ZoneInfo

from app.settings.sources import Columns
from app.sources.formats import delimited, headers
from app.sources.formats.cells import as_sku
from app.sources.formats.collector import BATCH_ROWS, Collector, batched
from app.sources.formats.columns import columns_of, take_columns
from app.sources.formats.content import Format, format_of
from app.sources.formats.heading import texts_of
from app.sources.formats.layout import Layout
from app.sources.formats.mappings import Mappings
from app.sources.formats.sheets import Line, Sheet
from app.sources.formats.wording import quoted
from app.sources.formats.workbook import filled_lines, read_workbook
from app.sources.read import Read, Unreadable

MOSCOW = ZoneInfo("Europe/Moscow")


class Tally:
    """Gathers one read from one or several parts. Any method may raise Unreadable."""

    def __init__(self, columns: Columns, *, as_of: datetime, timezone: tzinfo = MOSCOW) -> None:
        self._timezone = timezone
        self._collector = Collector(columns, as_of)
        self._mappings = Mappings(self._collector)
        self._added: list[tuple[int, str, str, Decimal | int | None]] = []
        self._added_count = 0

    def add_file(self, path: Path, *, items: str | None = None) -> int:
        """Returns how many records it held, maybe none. `items` is the path to JSON's list."""
        collector = self._collector
        with _reading(path):
            match kind := format_of(path):
                case "json":
                    from app.sources.formats import json_file

                    return json_file.read(path, collector.options, items, self._mappings)
                case "xml":
                    with path.open("rb") as file:
                        feed = _feed(file)
                        written_at, _ = feed.describe(file, self._timezone)
                        collector.as_of = min(collector.as_of, written_at or collector.as_of)
                        return feed.read(file, collector)
                case _:
                    with _open_sheets(path, kind, collector.options) as sheets:
                        return read_workbook(sheets, collector)

    def add_table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
        """For a query's result: every row is goods, and None is unknown."""
        layout = Layout([(name,) for name in header], self._collector.options)
        count = 0
        for batch in batched(rows):
            numbers = range(count + 1, count + len(batch) + 1)
            take_columns(self._collector, layout, "row", numbers, columns_of(batch))
            count += len(batch)
        return count

    def add(self, warehouse: str, sku: str, quantity: Decimal | int | None) -> None:
        """None makes the SKU unknown in that warehouse, and is reported as skipped."""
        self._added_count += 1
        self._added.append((self._added_count, warehouse, sku, quantity))
        if len(self._added) >= BATCH_ROWS:
            self._flush()

    def skip(self, place: str, sku: str | None, reason: str, warehouse: str = "") -> None:
        """Reports a row, and makes its SKU unknown in that warehouse."""
        self._collector.skip(place, sku, reason, warehouse)

    def finish(self) -> Read:
        """Call it once. With no usable row it raises, unless only changes were listed."""
        self._flush()
        return self._collector.finish()

    def _flush(self) -> None:
        if self._added:
            self._collector.take("record", *zip(*self._added, strict=True))
            self._added.clear()


def read_file(path: Path, columns: Columns, *, as_of: datetime, timezone: tzinfo = MOSCOW) -> Read:
    tally = Tally(columns, as_of=as_of, timezone=timezone)
    tally.add_file(path)
    return tally.finish()


def describe(path: Path, timezone: tzinfo) -> tuple[datetime | None, bool]:
    """The time written in a file, and whether it lists only changes. Reads just its start."""
    with _reading(path):
        if format_of(path) != "xml":
            return None, False
        with path.open("rb") as file:
            return _feed(file).describe(file, timezone)


def records(path: Path, *, encoding: str | None = None) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each row that is not blank, in the first sheet that has any.

    Cells are cleaned as SKUs are. A spoilt one refuses the file if it is in the SKU column:
    the one with a SKU header, else the first.
    """
    with _reading(path):
        kind = format_of(path)
        if kind in ("json", "xml"):
            raise Unreadable(f"This is {kind.upper()}, not a table. Save it as CSV or xlsx.")
        with _open_sheets(path, kind, Columns(encoding=encoding)) as sheets:
            for sheet in sheets:
                if not sheet.hidden and (lines := list(filled_lines(sheet))):
                    yield from _cleaned(lines)
                    return


def is_sku_header(text: str) -> bool:
    return headers.key(text) in headers.SKU


def _cleaned(lines: Sequence[Line]) -> Iterator[tuple[int, list[str]]]:
    rows = [texts_of(line.cells) for line in lines]
    headed = (at for row in rows for at, text in enumerate(row) if is_sku_header(text))
    sku_column = next(headed, 0)
    for line, texts in zip(lines, rows, strict=True):
        for column, name in enumerate(map(as_sku, line.cells)):
            if isinstance(name, str):
                texts[column] = name
            elif column == sku_column and texts[column]:
                raise Unreadable(f"In row {line.number}, the SKU {name.reason}.")
        yield line.number, texts


class _Feed(Protocol):
    def describe(self, file: IO[bytes], timezone: tzinfo) -> tuple[datetime | None, bool]: ...
    def read(self, file: IO[bytes], collector: Collector) -> int: ...


def _feed(file: IO[bytes]) -> _Feed:
    from app.sources.formats import commerceml, markup, yml

    root = markup.name_of(markup.root_of(file))
    if root == "КоммерческаяИнформация":
        return commerceml
    if root == "yml_catalog":
        return yml
    raise Unreadable(
        f"This XML starts with {quoted(root)}, so it is neither CommerceML nor YML. "
        "Export the stock as one of those, or as xlsx, CSV or JSON."
    )


@contextmanager
def _open_sheets(path: Path, kind: Format, options: Columns) -> Iterator[list[Sheet]]:
    if kind == "xlsx":
        from app.sources.formats import xlsx

        with xlsx.open_sheets(path) as sheets:
            yield sheets
    elif kind == "xls":
        from app.sources.formats import xls

        with xls.open_sheets(path, options.encoding) as sheets:
            yield sheets
    else:
        yield [delimited.open_sheet(path, options)]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror or error}.") from error
