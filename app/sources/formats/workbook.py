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
from app.sources.read import Mend, Unreadable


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
            f"Several sheets hold a stock table: {listed(names)}.",
            Mend("sheet", f"Choose one with {setting('sheet', names[0])}.", names),
        )
    if filled:
        return filled[0].read(collector)
    if tables or not failures:
        return 0
    raise failures[0][1] if len(sheets) == 1 else _no_table(sheets, failures[:10])


def filled_lines(sheet: Sheet) -> Iterator[Line]:
    lines = chain.from_iterable(sheet.batches())
    return (line for line in lines if any(map(as_text, line.cells)))


def _candidates(sheets: Sequence[Sheet], options: Columns) -> list[Sheet]:
    if not options.sheet or any(sheet.delimited for sheet in sheets):
        return [sheet for sheet in sheets if not sheet.hidden]
    for form in (str, spelling):
        if named := [sheet for sheet in sheets if form(sheet.name) == form(options.sheet)]:
            return named
    names = [sheet.name for sheet in sheets]
    raise Unreadable(
        f"There is no sheet {quoted(options.sheet)}; the sheets are {listed(names)}.",
        Mend("sheet", f"Choose one with {setting('sheet', 'NAME')}.", names),
    )


def _no_table(sheets: Sequence[Sheet], failures: Sequence[tuple[Sheet, NoColumn]]) -> Unreadable:
    """Gives each sheet's cause, and the setting that would mend the first."""
    causes = [f"Sheet {quoted(sheet.name)}: {failure.cause}" for sheet, failure in failures]
    mends = [failure.mend for _, failure in failures if failure.mend]
    advice = list(dict.fromkeys(mend.advice for mend in mends))
    if hidden := [sheet.name for sheet in sheets if sheet.hidden]:
        advice.append(f"A hidden sheet is read only with {setting('sheet', hidden[0])}.")
    return Unreadable("\n".join(causes), mends[0]._replace(advice="\n".join(advice)))
