"""What a cell says as text: a SKU, a warehouse or a label."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from app.sources.formats import limits
from app.sources.formats.wording import quoted

Cells = Sequence[Any]
"""A row or a column. A blank cell is "", and None is a value that the source does not know."""


@dataclass(frozen=True, slots=True)
class Fault:
    """Stands in for a value that cannot be used."""

    reason: str
    """Follows "the quantity" or "the SKU"."""


NO_SKU = Fault("is missing")

# Beside white space: zero-width marks from web pages, and the NULs and Ctrl-Z of old programs.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + (
    "\0\x1a\u200b\u200e\u200f\u2060\ufeff"
)
_UNSTORABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_EXPONENT = re.compile(r"\d+([.,]\d+)?[eE]\+\d+")
# Two ways to make Excel keep a text: Ozon's export writes 'A-1, and others ="007".
_KEPT_AS_TEXT = re.compile(r"'(.*)|=\"(.*)\"", re.DOTALL)
_SIGNS_OF_EXCEL = ("'", '="', "E+", "e+")
_EXACT_IN_A_FLOAT = 10**15


def as_text(cell: object) -> str:
    """Trimmed, with 12345.0 as "12345". Only a blank or unknown cell gives ""."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip(_PADDING))
    if isinstance(cell, float | Decimal):
        return re.sub(r"\.0+$", "", str(cell))
    if isinstance(cell, Fault):
        return "#"
    return "" if cell is None else str(cell)


def unwrapped(text: str) -> str:
    kept = _KEPT_AS_TEXT.fullmatch(text)
    return as_text(kept[1] or kept[2]) if kept else text


def as_sku(cell: object) -> str | Fault:
    sku = _as_name(cell)
    if isinstance(sku, Fault):
        return sku
    sku = unwrapped(sku)
    if _EXPONENT.fullmatch(sku) or (isinstance(cell, float) and cell >= _EXACT_IN_A_FLOAT):
        return Fault(f"{quoted(sku)} has lost digits in Excel; format the column as text")
    return sku or NO_SKU


def as_skus(cells: Cells) -> Sequence[str | Fault]:
    """`as_sku` of each. A column in which it has nothing to change is not gone through."""
    try:
        joined = "".join(cells)
    except TypeError:
        return list(map(as_sku, cells))
    # The space is the only padding that counts as printable.
    skus = list(map(str.strip, cells)) if " " in joined else cells
    if (
        all(skus)
        and joined.isprintable()
        and max(map(len, skus), default=0) <= limits.NAME_CHARACTERS
        and not holds_any(joined, _SIGNS_OF_EXCEL)
        and unicodedata.is_normalized("NFC", joined)
    ):
        return skus
    return list(map(as_sku, cells))


def holds_any(text: str, signs: Iterable[str]) -> bool:
    # One character is found many times faster than a word, and is mostly absent too.
    return any(sign[-1] in text and sign in text for sign in signs)


def as_warehouse(cell: object) -> str | Fault:
    """A name is wrapped and spaced by hand, so any run of white space in it is one space."""
    return _as_name(" ".join(cell.split()) if isinstance(cell, str) else cell)


def as_warehouses(cells: Cells) -> Sequence[str | Fault]:
    try:
        return list(map(lru_cache(typed=True)(as_warehouse), cells))
    except TypeError:  # A list or an object from JSON cannot be a key of the cache.
        return list(map(as_warehouse, cells))


def _as_name(cell: object) -> str | Fault:
    if isinstance(cell, Fault):
        return cell
    text = as_text(cell)
    if isinstance(cell, bool) or not isinstance(cell, str | int | float | Decimal | UUID | None):
        return Fault(f"{quoted(text)} is not a text or a number")
    if isinstance(cell, float | Decimal) and not Decimal(cell).is_finite():
        return NO_SKU
    if _UNSTORABLE.search(text):
        return Fault(f"{quoted(text)} holds a line break or another unprintable character")
    if len(text) > limits.NAME_CHARACTERS:
        return Fault(f"{quoted(text)} is longer than {limits.NAME_CHARACTERS} characters")
    return text
