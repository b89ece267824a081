"""Chooses the sheet to read. A CSV file is a workbook of one."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from app.settings.sources import Columns
from app.sources.formats.cells import as_text
from app.sources.formats.collector import Collector
from app.sources.formats.headers import spelling
from app.sources.formats.heading import HEAD_ROWS
from app.sources.formats.layout import NoColumn
from app.sources.formats.sheets import Line, Sheet
from app.sources.formats.table import Table
from app.sources.formats.wording import listed, quoted, setting
from app.sources.read import Unreadable


def read_workbook(sheets: Sequence[Sheet], collector: Collector) -> int:
    """Reads the one sheet with a stock table. A hidden one is read only when it is named."""
    options = collector.options
    tables, failures = [], []
    for sheet in _candidates(sheets, options):
        if head := list(islice(filled_lines(sheet), HEAD_ROWS)):
            try:
                tables.append(Table(sheet, head, options))
            except NoColumn as failure:
                failures.append((sheet, failure))
    filled = [table for table in tables if table.has_rows]
    if len(filled) > 1:
        names = [table.sheet.name for table in filled]
        raise Unreadable(
            f"Several sheets hold a stock table: {listed(names)}. "
            f"Choose one with {setting('sheet', names[0])}."
        )
    if filled:
        return filled[0].read(collector)
    if tables or not failures:
        return 0
    if len(sheets) == 1:
        raise failures[0][1]
    lines = [f"Sheet {quoted(sheet.name)}: {failure}" for sheet, failure in failures[:10]]
    if hidden := [sheet.name for sheet in sheets if sheet.hidden]:
        lines.append(f"A hidden sheet is read only with {setting('sheet', hidden[0])}.")
    raise Unreadable("\n".join(lines))


def filled_lines(sheet: Sheet) -> Iterator[Line]:
    lines = chain.from_iterable(sheet.batches())
    return (line for line in lines if any(map(as_text, line.cells)))


def _candidates(sheets: Sequence[Sheet], options: Columns) -> list[Sheet]:
    if not options.sheet or any(sheet.delimited for sheet in sheets):
        return [sheet for sheet in sheets if not sheet.hidden]
    for form in (str, spelling):
        if named := [sheet for sheet in sheets if form(sheet.name) == form(options.sheet)]:
            return named
    raise Unreadable(
        f"There is no sheet {quoted(options.sheet)}; the sheets are "
        f"{listed(sheet.name for sheet in sheets)}. Choose one with {setting('sheet', 'NAME')}."
    )
