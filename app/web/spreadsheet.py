"""The report as a workbook. Unlike CSV, its cells have types, so text stays text in any Excel."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, tzinfo
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from app.db.engine import Transaction
from app.stock import report
from app.stock.topics import Topic
from app.web import topics
from app.web.language import _

ROWS_A_SHEET = 1_000_000  # Excel has room for 1,048,576.

_WIDTHS = {"reason": 60, "name": 28, "offer": 28, "names": 36, "near_misses": 36}


def build(db: Transaction, wanted: Iterable[Topic], zone: tzinfo) -> IO[bytes]:
    """A sheet for each topic that has rows. They pass through the disk, never through memory."""
    import xlsxwriter

    with TemporaryDirectory(prefix="stocksync-") as folder:
        path = Path(folder, "report.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder}) as book:
            sheets = _Sheets(book, zone)
            for topic in wanted:
                sheets.add(topic, report.all_rows(db, topic))
            db.run("SET LOCAL idle_in_transaction_session_timeout = 0")  # Zipping takes a while.
        return path.open("rb")


class _Sheets:
    def __init__(self, book: Any, zone: tzinfo) -> None:
        self._book, self._zone = book, zone
        self._title = book.add_format({"bold": True, "bottom": 1})
        # Without it, Excel would make a number or a formula of a cell once it is edited.
        self._text = book.add_format({"num_format": "@"})
        self._day = book.add_format({"num_format": _("yyyy-mm-dd")})
        self._moment = book.add_format({"num_format": f"{_('yyyy-mm-dd')} hh:mm"})

    def add(self, topic: Topic, rows: Iterable[Sequence[object]]) -> None:
        fields, rows = report.columns(topic), iter(rows)
        for part in count(1):
            number = 0
            for number, row in enumerate(islice(rows, ROWS_A_SHEET), 1):
                if number == 1:
                    sheet = self._begin(topic, part)
                for at, (field, value) in enumerate(zip(fields, row, strict=True)):
                    self._write(sheet, number, at, topics.cell(field, value))
            if not number:
                return
            sheet.autofilter(0, 0, number, len(fields) - 1)

    def _begin(self, topic: Topic, part: int) -> Any:
        title = topics.heading(topic).title
        sheet = self._book.add_worksheet(title if part == 1 else f"{title} {part}")
        sheet.freeze_panes(1, 0)
        for at, field in enumerate(report.columns(topic)):
            sheet.set_column(at, at, _WIDTHS.get(field, 19))
            sheet.write_string(0, at, topics.column(field), self._title)
        return sheet

    def _write(self, sheet: Any, row: int, column: int, value: object) -> None:
        match value:
            case str():
                sheet.write_string(row, column, value, self._text)
            case datetime():
                local = value.astimezone(self._zone).replace(tzinfo=None)
                sheet.write_datetime(row, column, local, self._moment)
            case date():
                sheet.write_datetime(row, column, value, self._day)
            case int():
                sheet.write_number(row, column, value)
