"""A table as its format hands it over: batches of rows, with what is known of their shape."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise, starmap
from typing import Any, NamedTuple

from app.sources.formats import limits
from app.sources.formats.cells import Cells, Fault
from app.sources.formats.collector import batched
from app.sources.formats.spool import Spool

DATE = Fault("is a date; Excel may have changed what was typed")

_MERGES_AT_ONCE = 20_000
_ROWS_PER_SHELF = 2_000


class Merge(NamedTuple):
    """Rows count from 1 and columns from 0; the ends are included."""

    top: int
    bottom: int
    left: int
    right: int
    value: object = ""


class Shape(NamedTuple):
    level: int = 0
    """Its depth in the outline."""
    merges: Sequence[Merge] = ()
    child: Cells | None = None
    """The next row, if that lies deeper."""


FLAT = Shape()


class Line(NamedTuple):
    number: int
    cells: Cells
    shape: Shape


@dataclass(frozen=True)
class Batch:
    numbers: Sequence[int]
    rows: Sequence[Cells]
    shapes: Mapping[int, Shape] = field(default_factory=dict)
    """By row number, for the rows that are not flat."""

    def __iter__(self) -> Iterator[Line]:
        for number, cells in zip(self.numbers, self.rows, strict=True):
            yield Line(number, cells, self.shapes.get(number, FLAT))

    def __getitem__(self, part: slice) -> "Batch":
        return Batch(self.numbers[part], self.rows[part], self.shapes)


@dataclass(frozen=True)
class Sheet:
    name: str
    batches: Callable[[], Iterator[Batch]]
    """Starts from the top at each call."""
    hidden: bool = False
    delimited: bool = False
    """All its cells are text, and only their count says which column each is in."""


class Merges:
    """Kept on disk by their rows, because 1C merges several cells in every row, in no order."""

    def __init__(self, merges: Iterable[tuple[int, int, int, int]]) -> None:
        self._spool: Spool[tuple[int, int, int, int]] = Spool()
        self._shelves: set[int] = set()
        count = 0
        for batch in batched(merges, _MERGES_AT_ONCE):
            limits.check_count(count := count + len(batch), limits.MERGES, "merged cells")
            for shelf, nearby in groupby(sorted(batch), lambda merge: merge[0] // _ROWS_PER_SHELF):
                self._spool.put(list(nearby), shelf)
                self._shelves.add(shelf)

    def __iter__(self) -> Iterator[Merge]:
        """From the top down."""
        for shelf in sorted(self._shelves):
            yield from starmap(Merge, sorted(self._spool.shelf(shelf)))


def shaped(rows: Iterable[tuple[int, int, list[Any]]], merges: Merges) -> Iterator[Batch]:
    """Batches from a workbook's rows, each given as its number, outline level and cells."""
    for lines in batched(_lines(rows, merges)):
        width = max(len(line.cells) for line in lines)
        yield Batch(
            [line.number for line in lines],
            [[*line.cells, *[""] * (width - len(line.cells))] for line in lines],
            {line.number: line.shape for line in lines if line.shape != FLAT},
        )


def _lines(rows: Iterable[tuple[int, int, list[Any]]], merges: Merges) -> Iterator[Line]:
    waiting = iter(merges)
    coming = next(waiting, None)
    covering: list[Merge] = []
    for (number, level, cells), (_, next_level, next_cells) in pairwise(chain(rows, [(0, 0, [])])):
        while coming and coming.top <= number:
            starts_here = coming.top == number and coming.left < len(cells)
            covering.append(coming._replace(value=cells[coming.left]) if starts_here else coming)
            coming = next(waiting, None)
        if not (covering or level or next_level):
            yield Line(number, cells, FLAT)
            continue
        here = tuple(merge for merge in covering if merge.bottom >= number)
        covering = [merge for merge in here if merge.bottom > number]
        for merge in here:
            # A covered cell can keep an old value that nobody sees.
            first = merge.left + (merge.top == number)
            for column in range(first, min(merge.right + 1, len(cells))):
                cells[column] = ""
        yield Line(number, cells, Shape(level, here, next_cells if next_level > level else None))


def number_reader(number_format: str) -> Callable[[float], object]:
    """What a number means in a cell of this format: itself, a date, a share or a padded code."""
    positive = re.sub(r"\[[^\]]*\]|[_*].", "", number_format).partition(";")[0]
    codes = re.sub(r'"[^"]*"|\\.', "", positive)
    if re.search("[dmyhs]", codes.replace("Standard", ""), re.IGNORECASE):
        return lambda _: DATE
    if "%" in codes:
        return lambda number: f"{number * 100:g}%"
    mask = re.sub(r'[\\"]', "", positive).strip()
    if not re.fullmatch(r"0[0\-]*0", mask):
        return general
    zeros = mask.count("0")
    template = mask.replace("0", "{}")

    def padded(number: float) -> object:
        if not isinstance(whole := general(number), int) or whole < 0:
            return whole
        digits = str(whole).zfill(zeros)
        return template.format(digits[: 1 - zeros], *digits[1 - zeros :])

    return padded


def general(number: float) -> int | float:
    """A number of more than 15 digits stays a float: Excel has rounded it."""
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
