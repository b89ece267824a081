"""Excel 95 to 2003 workbooks."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import xlrd

from app.sources.formats import limits
from app.sources.formats.cells import Fault
from app.sources.formats.sheets import DATE, Batch, Merges, Sheet, general, number_reader, shaped
from app.sources.formats.text import codec, wrong_encoding
from app.sources.formats.wording import truncated

_FIRST_UNICODE_VERSION = 80


@contextmanager
def open_sheets(path: Path, encoding: str | None) -> Iterator[list[Sheet]]:
    limits.check_size(path.stat().st_size, limits.XLS_BYTES, "The xls workbook")
    override = codec(encoding) if encoding else None
    with _refusing():
        book = xlrd.open_workbook(
            # Not mapped: a file that is rewritten under a map kills the process.
            file_contents=path.read_bytes(),
            logfile=io.StringIO(),
            encoding_override=override,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    with book:
        if book.biff_version < _FIRST_UNICODE_VERSION and not (book.codepage or encoding):
            raise wrong_encoding("This old workbook does not name its code page")
        yield [
            Sheet(name, partial(_batches, book, index), hidden=bool(book._sheet_visibility[index]))
            for index, name in enumerate(book.sheet_names())
        ]


def _batches(book: Any, index: int) -> Iterator[Batch]:
    with _refusing():
        for other in set(range(book.nsheets)) - {index}:
            book.unload_sheet(other)
        sheet = book.sheet_by_index(index)
    codes = {key: found.format_str or "" for key, found in book.format_map.items()}
    readers = {xf.xf_index: number_reader(codes.get(xf.format_key, "")) for xf in book.xf_list}

    def value(cell: Any) -> object:
        match cell.ctype:
            case xlrd.XL_CELL_NUMBER:
                return readers.get(cell.xf_index, general)(float(cell.value))
            case xlrd.XL_CELL_DATE:
                return DATE
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return Fault(f"is the error {xlrd.error_text_from_code.get(cell.value, '')}")
        return cell.value

    def level(row: int) -> int:
        return sheet.rowinfo_map[row].outline_level if row in sheet.rowinfo_map else 0

    rows = ((row + 1, level(row), list(map(value, sheet.row(row)))) for row in range(sheet.nrows))
    merges = (
        (top + 1, end, left, max(right - 1, 0)) for top, end, left, right in sheet.merged_cells
    )
    return shaped(rows, Merges(merges))


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise wrong_encoding("The workbook is damaged, or in another code page") from None
    except Exception as error:  # xlrd meets damage with whatever its next line happens to raise.
        raise truncated("workbook", "it cannot be opened, or has a password") from error
