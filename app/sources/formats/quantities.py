"""What a cell says as a quantity."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Self

from app.sources.formats.cells import Cells, Fault, as_text, unwrapped
from app.sources.formats.wording import quoted

Figure = int | Decimal

LARGEST = 2**62
"""What a row of a read can hold."""

_FLOAT_DECIMALS = 10
_QUANTITY = re.compile(
    r"(?:>=?|≥)?\s*(?P<sign>[-−–+]?)(?P<digits>[\d.,][\d.,'’\s]{0,60}?)(?P<power>e[-+]?\d\d?)?"
    r"\s*\+?\s*(?:(?:шт|штук[аи]?|pcs)\.?)?",
    re.IGNORECASE,
)
_EITHER_WAY = re.compile(r"(?!0)\d{1,3}(?P<mark>[.,])\d{3}")
_NUMBER = re.compile(
    r"(?P<whole>\d*|(?!0)\d{1,3}(?P<gap>[ .,])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?!(?P=gap))(?P<point>[.,])(?P<fraction>\d*))?"
)


@dataclass(frozen=True, slots=True)
class Telling:
    """A figure whose spelling shows what a comma or a point means, like 0,75 or 1,204.00."""

    figure: Figure
    point: str
    gap: str

    def __neg__(self) -> Self:
        return replace(self, figure=-self.figure)


@dataclass(frozen=True, slots=True)
class Unsure:
    """Like 1,234: `figure` if the mark is a decimal one, else a thousand times as much."""

    figure: Figure
    mark: str

    def __neg__(self) -> Self:
        return replace(self, figure=-self.figure)


Quantity = Figure | Telling | Unsure | Fault


class Notation:
    """What the figures of one read have shown of their commas and points."""

    def __init__(self) -> None:
        self._points: set[str] = set()
        self._gaps: set[str] = set()

    def learn(self, telling: Telling) -> None:
        self._points.add(telling.point)
        self._gaps.add(telling.gap)

    def settle(self, unsure: Unsure) -> Figure | Fault:
        mark = unsure.mark
        # A point is decimal by custom, unless the comma has that job here.
        is_gap = mark in self._gaps
        is_point = mark in self._points or (mark == "." and not is_gap and "," not in self._points)
        if is_point == is_gap:
            written = str(unsure.figure).replace(".", mark)
            return Fault(f'"{written}" may be a fraction or thousands, and no other shows which')
        return unsure.figure if is_point else unsure.figure * 1000


def as_quantity(cell: object) -> Quantity:
    if isinstance(cell, str):
        return _from_text(cell)
    if isinstance(cell, Fault | Telling | Unsure):
        return cell
    if cell is None:
        return Fault("is not given")
    if isinstance(cell, int) and not isinstance(cell, bool):
        return cell
    # A formula's 6.999999999999999 is the 7 that its sheet shows, and must not round down to 6.
    figure = Decimal(str(round(cell, _FLOAT_DECIMALS))) if isinstance(cell, float) else cell
    if not isinstance(figure, Decimal) or not figure.is_finite():
        return _not_a_number(cell)
    return figure if -LARGEST <= figure <= LARGEST else Fault("is too large to be stock")


def as_quantities(cells: Cells) -> Cells:
    """`as_quantity` of each."""
    kinds = set(map(type, cells))
    if kinds == {int}:
        return cells
    return list(map(_from_text if kinds == {str} else as_quantity, cells))


def estimate(cell: object, *, thousands: bool = False) -> Figure | None:
    """For comparing cells with each other, before the notation is known."""
    quantity = as_quantity(cell)
    if isinstance(quantity, Unsure):
        return quantity.figure * 1000 if thousands else quantity.figure
    if isinstance(quantity, Telling):
        return quantity.figure
    return None if isinstance(quantity, Fault) else quantity


@lru_cache(maxsize=4096)
def _from_text(cell: str) -> Quantity:
    if cell.isdecimal() and len(cell) < 18:
        return int(cell)
    text = unwrapped(as_text(cell))
    if not text:
        return 0
    quantity = _QUANTITY.fullmatch(" ".join(text.split()))
    if not quantity:
        return _not_a_number(text)
    digits = re.sub("['’]", " ", quantity["digits"].strip())
    sign = "" if quantity["sign"] in ("", "+") else "-"
    if not quantity["power"] and (either := _EITHER_WAY.fullmatch(digits)):
        return Unsure(Decimal(sign + digits.replace(",", ".")), either["mark"])
    number = _NUMBER.fullmatch(digits)
    if not number or not (number["whole"] or number["fraction"]):
        return _not_a_number(text)
    whole = re.sub(r"\D", "", number["whole"])
    figure = as_quantity(
        Decimal(f"{sign}{whole}.{number['fraction'] or ''}{quantity['power'] or ''}")
    )
    if isinstance(figure, Decimal) and (number["fraction"] or number["gap"]):
        point = number["point"] if number["fraction"] else ""
        return Telling(figure, point, number["gap"] or "")
    return figure


def _not_a_number(cell: object) -> Fault:
    return Fault(f"{quoted(as_text(cell))} is not a number")
