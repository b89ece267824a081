"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from app.settings.sources import Columns
from app.sources.formats import headers, limits
from app.sources.formats.cells import as_text
from app.sources.formats.collector import BATCH_ROWS
from app.sources.formats.heading import HEAD_ROWS, heads_the_sku
from app.sources.formats.sheets import Batch, Sheet
from app.sources.formats.text import open_text
from app.sources.formats.wording import truncated

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ";\t,|"
_NO_SEPARATOR = "\x1f"
_BLOCK = 128 * 1024
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[;,\t]*\r?\n?', re.IGNORECASE)


def open_sheet(path: Path, options: Columns) -> Sheet:
    _check_length(path)
    with open_text(path, options.encoding) as file:
        head = io.StringIO(file.read(_BLOCK), newline="").readlines()
    declared = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    separator = declared[1] if declared else _find_separator(head[:HEAD_ROWS], options)
    text = _Text(path, options.encoding, separator, skipped_lines=int(bool(declared)))
    # Wide rows come in smaller batches.
    size = min(BATCH_ROWS, 2 * len(head) + 1)
    return Sheet("", partial(text.batches, size), delimited=True)


class _Text:
    def __init__(self, path: Path, encoding: str | None, separator: str, skipped_lines: int):
        self._open = partial(open_text, path, encoding)
        self._separator = separator
        self._skipped_lines = skipped_lines
        self._quotes_checked = False
        self._ends_a_line = True

    def batches(self, size: int) -> Iterator[Batch]:
        """Rows are numbered as a spreadsheet would show them."""
        with self._open() as file:
            reader = _reader(self._lines(file), self._separator)
            count = 0
            recent: list[list[str]] = []
            try:
                while rows := list(islice(reader, size)):
                    first, count = count + 1 + self._skipped_lines, count + len(rows)
                    if reader.line_num != count:
                        self._check_quotes()
                    recent = recent[-HEAD_ROWS:] + rows
                    yield Batch(range(first, first + len(rows)), rows)
            except csv.Error:
                self._check_quotes()
                raise truncated("file", f"line {reader.line_num} is not CSV") from None
        if not self._ends_a_line:
            _check_last_row(recent[:-1])

    def _lines(self, file: TextIO) -> Iterator[str]:
        # The blank line at the end makes a quote that is still open there span two lines.
        lines = chain(chain.from_iterable(self._blocks(file)), ["\n"])
        return islice(lines, self._skipped_lines, None)

    def _blocks(self, file: TextIO) -> Iterator[Iterable[str]]:
        while block := file.read(_BLOCK):
            rest = file.readline(limits.RECORD_BYTES + 1)
            limits.check_size(len(rest), limits.RECORD_BYTES, "A line")
            self._ends_a_line = (rest or block).endswith(("\n", "\r"))
            yield io.StringIO(block + rest, newline="")

    def _check_quotes(self) -> None:
        """A stray quote within one line is forgiven. One left open swallows the rows below it."""
        if self._quotes_checked:
            return
        self._quotes_checked = True
        with self._open() as file:
            reader = _reader(self._lines(file), self._separator, strict=True)
            while True:
                start = reader.line_num + 1
                try:
                    if next(reader, None) is None:
                        return
                except csv.Error:
                    if reader.line_num > start:
                        line = start + self._skipped_lines
                        raise truncated("file", f"a quote in line {line} is not closed") from None


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _find_separator(head: list[str], options: Columns) -> str:
    """The one that sets a SKU header apart; failing that, the one that most rows agree on."""

    def merit(separator: str) -> tuple[bool, int]:
        try:
            rows = [row for row in _reader(head, separator) if any(row)]
        except csv.Error:
            return False, 0
        split = [row for row in rows if len(row) > 1]
        headed = any(heads_the_sku(cell, options) for row in split for cell in row)
        agreeing = max(Counter(map(len, split)).values(), default=0)
        return headed, agreeing if headed or 2 * agreeing > len(rows) else 0

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    headed, agreeing = merits[best]
    is_list = any(heads_the_sku(line, options) for line in head[:1])
    return best if headed or (agreeing and not is_list) else _NO_SEPARATOR


def _check_last_row(rows: list[list[str]]) -> None:
    """A last line with no line end is usual. One that also lacks cells was cut off."""
    *others, last = rows
    shortest = min((len(row) for row in others if len(row) > 1), default=0)
    is_footer = any(map(headers.is_total, last[:1])) or (len(last) == 1 and ": " in last[0])
    if len(last) < shortest and any(map(as_text, last)) and not is_footer:
        raise truncated("file", "its last line has too few cells and no line break after it")


def _check_length(path: Path) -> None:
    """Counting line ends refuses an overlong file in a moment, where reading it would not."""
    if path.stat().st_size > limits.ROWS:
        with path.open("rb") as file:
            blocks = iter(partial(file.read, limits.MB), b"")
            lines = sum(block.count(b"\n") for block in blocks)
        limits.check_count(lines - HEAD_ROWS, limits.ROWS, "rows")
