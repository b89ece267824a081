"""The words that headers and labels are made of."""

import re
import unicodedata
from functools import lru_cache

_UNITS = r"(?:шт|штук[аи]?|штуках|ед|единиц[аы]?|ед\.? ?изм|уп|упак|кг|м|л|pcs|pc|units?|ea|kg)\.?"
_UNIT_SUFFIX = re.compile(rf"[\s,(\[]+(?:в )?{_UNITS}[)\]]?$")
_UNIT_ALONE = re.compile(rf"[(\[]?{_UNITS}[)\]]?")
_IGNORED = re.compile(r"[\s_\-‐‑–.*/:'\"«»\u00ad\u200b-\u200f\ufeff]")


def spelling(label: str) -> str:
    """The same for labels that differ only in case, spacing and punctuation."""
    return _IGNORED.sub("", _folded(label))


@lru_cache(maxsize=1024)
def key(label: str) -> str:
    """Like `spelling`, and without a unit."""
    return _IGNORED.sub("", _UNIT_SUFFIX.sub("", _folded(label)))


def _folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().replace("ё", "е").split())


def _ranks(*ranks: str) -> dict[str, int]:
    return {key(word): rank for rank, words in enumerate(ranks) for word in words.split(", ")}


SKU = _ranks("Артикул", "offer_id", "SKU", "Код")
QUANTITY = _ranks(
    "Доступно, Свободный остаток, free, available",
    "Остаток, Конечный остаток, В наличии, Наличие, Количество, Кол-во, quantity",
)
WAREHOUSE = _ranks("Склад, Название склада, warehouse")
GOODS = _ranks("Номенклатура, Товар, ТМЦ")
DESCRIPTION = GOODS | _ranks("Наименование, Наименование товара, Название, name, title")
GROUPING = _ranks(
    "Организация, Подразделение, Помещение, Ячейка, Группа, Вид номенклатуры, Характеристика, "
    "Характеристика номенклатуры, Серия, Партия, Регистратор, Документ движения"
)
"""What else 1C groups a report by; each gets a header row above or below the goods'."""

_FREE = re.compile(r"доступн|свободн|free|available")
_NOT_STOCK = re.compile(
    r"(сумма|цена|стоимость|себестоимость|нач(альный|\.) ?остаток|(остаток )?на начало|приход"
    r"|расход|(в )?резерве?|ожидается|ожидание|в пути|price|amount|reserved|incoming)\b"
)
_STORE = re.compile(r"\b(склад|магазин|warehouse)\b")
_TOTAL_WORD = r"(?:итого?|всего|подытог|(?:sub|grand )?totals?|общий итог)"
_TOTAL = re.compile(
    rf"{_TOTAL_WORD}(?: ?:.*|[.,]| (?:по|на|в|for|наименований|позиций|товаров|строк)\b.*| .*:)?"
)
_BESIDE_TOTAL = re.compile(rf"{_TOTAL_WORD} (.+)|(.+) {_TOTAL_WORD}:?")

SIGNS_OF_A_TOTAL = ("Итог", "итог", "ИТОГ", "ытог", "ЫТОГ", "сего", "СЕГО", "otal", "OTAL")
"""A text with none of these holds no total's label."""


def is_unit(label: str) -> bool:
    return bool(_UNIT_ALONE.fullmatch(_folded(label)))


def is_free_stock(label: str) -> bool:
    return bool(_FREE.match(key(label)))


def is_not_stock(label: str) -> bool:
    """Money, or goods that are not on the shelf now, whatever else the header says."""
    return bool(_NOT_STOCK.match(_folded(label)))


def names_a_warehouse(label: str) -> bool:
    return key(label) not in WAREHOUSE and bool(_STORE.search(_folded(label)))


def is_total(label: str) -> bool:
    """True of "Итого:" and "Total for May", and not of the oil "Total Quartz"."""
    return bool(_TOTAL.fullmatch(_folded(label)))


def total_of(label: str) -> str | None:
    """The `spelling` of X in "Итого X" or "X Total", which may be a subtotal or goods."""
    beside = _BESIDE_TOTAL.fullmatch(_folded(label))
    return spelling(beside[1] or beside[2]) if beside else None
