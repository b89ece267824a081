"""xlsx workbooks, streamed.

openpyxl holds every shared string in memory, loses merges and outlines when it streams, and
cannot open 1C's `SharedStrings.xml`; calamine reads an error as a blank and drops zero padding.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import IO, Any

from app.sources.formats import limits
from app.sources.formats.cells import Fault
from app.sources.formats.markup import Element, elements, name_of
from app.sources.formats.sheets import DATE, Batch, Merges, Sheet, general, number_reader, shaped
from app.sources.formats.wording import quoted, truncated
from app.sources.formats.xlsx_strings import SharedStrings, rich_text
from app.sources.read import Unreadable

_NOT_CALCULATED = Fault("is a formula with no saved value; open and save the workbook in Excel")
_BUILT_IN_DATES = {*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59)}
_BUILT_IN_FORMATS = {"9": "0%", "10": "0%"} | dict.fromkeys(map(str, _BUILT_IN_DATES), "d")
_MOST_STYLES = 100_000
_MERGE = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})[\"']")
_CALCULATED = re.compile(rb"</f>\s*<v>(?!0?<)")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, RuntimeError)


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Sheet]]:
    with path.open("rb") as file:
        with _refusing():
            sheets = _Workbook(zipfile.ZipFile(file)).sheets
        yield sheets


class _Workbook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.check_size(unpacked, limits.UNPACKED_BYTES, "The unpacked workbook")
        self._archive = archive
        self._entries = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        if "xl/workbook.xml" not in self._entries:
            raise Unreadable(
                "This is a zip archive, an ods or an xlsb, not an xlsx workbook. "
                "Unpack it, or save it as xlsx or CSV."
            )
        targets, by_kind = {}, {}
        for link in self._elements("xl/_rels/workbook.xml.rels", "Relationship"):
            target = posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:]
            targets[link.get("Id")] = by_kind[link.attrib["Type"].rpartition("/")[2]] = target
        self.sheets: list[Sheet] = []
        self._asks_to_calculate = False
        for element in self._elements("xl/workbook.xml", "sheet", "calcPr"):
            if name_of(element) == "calcPr":
                self._asks_to_calculate = element.get("fullCalcOnLoad") in ("1", "true")
                continue
            link_id = {name.rpartition("}")[2]: value for name, value in element.items()}["id"]
            hidden = element.get("state", "visible") != "visible"
            batches = partial(self._batches, targets[link_id])
            self.sheets.append(Sheet(element.get("name", ""), batches, hidden))
        strings = by_kind.get("sharedStrings", "xl/sharedStrings.xml")
        self._strings = SharedStrings(self._elements(strings, "si", optional=True))
        self._readers = self._number_readers(by_kind.get("styles", "xl/styles.xml"))
        self._surveyed: tuple[str, Merges, bool] | None = None

    def _open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._entries[part.lower()])

    def _elements(self, part: str, *names: str, optional: bool = False) -> Iterator[Element]:
        if not optional or part.lower() in self._entries:
            with self._open(part) as file:
                yield from elements(file, names)

    def _number_readers(self, part: str) -> dict[str, Callable[[float], object]]:
        formats = dict(_BUILT_IN_FORMATS)
        readers: dict[str, Callable[[float], object]] = {}
        reader = cache(number_reader)
        for element in self._elements(part, "numFmt", "xf", optional=True):
            parent, format_id = element.getparent(), element.get("numFmtId", "0")
            section = "" if parent is None else name_of(parent)
            if section == "numFmts":
                formats[format_id] = element.get("formatCode", "")
            elif section == "cellXfs":
                readers[str(len(readers))] = reader(formats.get(format_id, ""))
            limits.check_count(len(formats) + len(readers), _MOST_STYLES, "cell styles")
        return readers

    def _survey(self, part: str) -> tuple[Merges, bool]:
        """The merges, which follow the rows, and whether a formula's saved 0 can be believed.

        Libraries save 0 for every formula and ask Excel to calculate it on opening.
        """
        if self._surveyed and self._surveyed[0] == part:
            return self._surveyed[1:]
        calculated = not self._asks_to_calculate

        def find_merges() -> Iterator[tuple[int, int, int, int]]:
            nonlocal calculated
            with self._open(part) as file:
                tail = b""
                while block := file.read(limits.MB):
                    calculated = calculated or bool(_CALCULATED.search(tail + block))
                    for merge in _MERGE.finditer(tail + block):
                        if merge.end() > len(tail):
                            left, top, right, bottom = map(bytes.decode, merge.groups())
                            yield int(top), int(bottom), _column(left), _column(right)
                    tail = block[-100:]

        merges = Merges(find_merges())
        self._surveyed = (part, merges, calculated)
        return merges, calculated

    def _batches(self, part: str) -> Iterator[Batch]:
        with _refusing():
            merges, calculated = self._survey(part)
            yield from shaped(self._rows(part, calculated), merges)

    def _rows(self, part: str, calculated: bool) -> Iterator[tuple[int, int, list[Any]]]:
        number = 0
        for count, row in enumerate(self._elements(part, "row")):
            limits.check_count(count, limits.ROWS, "rows")
            number = int(row.get("r") or number + 1)
            cells: list[Any] = []
            column = -1
            for cell in row:
                reference = cell.get("r")
                column = _column(reference.rstrip("0123456789")) if reference else column + 1
                if not len(cell) or (value := self._value(cell, calculated)) == "":
                    continue
                if column != len(cells):
                    limits.check_count(column + 1, limits.COLUMNS, "columns")
                    cells += [""] * (column - len(cells))
                cells[column : column + 1] = [value]
            if cells:
                yield number, int(row.get("outlineLevel") or 0), cells

    def _value(self, cell: Element, calculated: bool) -> object:
        kind, saved, is_formula = cell.get("t"), None, False
        for part in cell:
            tag = str(part.tag)
            if tag[-1] == "v":
                saved = part.text or ""
            elif tag[-1] == "f":
                is_formula = True
            elif tag.endswith("is"):
                return rich_text(part)
        if is_formula and (
            saved is None or (not saved and kind != "str") or (saved == "0" and not calculated)
        ):
            return _NOT_CALCULATED
        if not saved:
            return ""
        match kind:
            case "s":
                return self._strings[int(saved)]
            case None | "n":
                try:
                    return self._readers.get(cell.get("s", "0"), general)(float(saved))
                except ValueError:
                    return saved
            case "b":
                return saved == "1"
            case "d":
                return DATE
            case "e":
                return Fault(f"is the error {quoted(saved)}")
        return saved


@lru_cache(maxsize=limits.COLUMNS)
def _column(letters: str) -> int:
    """A is 0, and AA is 26."""
    return sum((int(letter, 36) - 9) * 26**at for at, letter in enumerate(letters[::-1])) - 1


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise truncated("workbook", "it cannot be unpacked") from error
