"""What SKU, warehouse and quantity cells mean."""

import json
from datetime import date
from decimal import Decimal

import pytest

from app.settings.sources import Columns
from app.sources.formats import Tally
from app.sources.read import Unreadable
from tests.support.stock_files import NOW, as_csv, figures, read


def table(*rows, header=("sku", "quantity")):
    tally = Tally(Columns(), as_of=NOW)
    tally.add_table(header, rows)
    return tally.finish()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[("", 0), (" ", 0), ("007", 7), ("+7", 7), ("１２", 12), ("12 шт.", 12), ('="12"', 12)],
        *[("2,9", 2), ("2.9", 2), (",5", 0), ("14.000", 14), ("1.5E+3", 1500), ("1234,567", 1234)],
        *[("1 204", 1204), ("1\xa0204,5", 1204), ("1\u202f204", 1204), ("1'204", 1204)],
        *[("1,204.00", 1204), ("1.204,00", 1204), ("1,234,567", 1234567)],
        *[(">10", 10), ("> 50", 50), ("≥5", 5), ("10+", 10), ("-3", 0), ("−3", 0)],
        *[(6.999999999999999, 7), (6.99, 6), (Decimal("6.9999999999999999"), 6)],
    ],
)
def test_a_quantity_is_read_however_it_is_spelled(cell, expected):
    assert figures(table(("A", cell))) == {"A": expected}


@pytest.mark.parametrize(
    "cell",
    [
        *["много", "-", "<5", "5-10", "1 2", "12,34,5", "16.03.2026", "5²", "50%", ".", "NaN"],
        *["1,234", "9" * 30, "1e99", "9" * 5000, 1e30, float("nan"), Decimal("Infinity")],
        *[None, True, date(2026, 3, 16), [5]],
    ],
    ids=lambda cell: repr(cell)[:20],
)
def test_an_unreadable_quantity_is_unknown_and_reported(cell):
    stock = table(("A", 1), ("B", cell))

    assert figures(stock) == {"A": 1, "B": None}
    assert [(row.place, row.sku) for row in stock.skipped] == [("row 2", "B")]


@pytest.mark.parametrize(
    ("unsure", "others", "expected"),
    [
        ("1,234", ["0,750"], 1),
        ("1,234", ["1,204.00"], 1234),
        ("1,234", ["0,750", "1,204.00"], None),
        ("1,234", ["5,000", "2.5"], None),
        ("1.234", ["1.204,00"], 1234),
        ("1.234", ["2,5"], None),
    ],
)
def test_the_rest_of_the_column_shows_what_a_mark_means(tmp_path, unsure, others, expected):
    far_below = [*[("filler", "1")] * 2500, *[("B", cell) for cell in others]]

    stock = read(tmp_path, as_csv([("sku", "quantity"), ("A", unsure), *far_below]))

    assert figures(stock)["A"] == expected


def test_rows_are_summed_exactly_then_rounded_down_then_raised_to_zero():
    stock = table(*[("A", 0.1)] * 10, ("B", "2,5"), ("B", "4,9"), ("C", -4), ("C", 10), ("D", -1))

    assert figures(stock) == {"A": 1, "B": 7, "C": 6, "D": 0}


def test_one_unreadable_row_makes_its_sku_unknown_in_that_warehouse():
    rows = [("N", "A", 5), ("N", "A", "?"), ("N", "A", 2), ("S", "A", 3)]

    stock = table(*rows, header=("warehouse", "sku", "quantity"))

    assert figures(stock) == {("N", "A"): None, ("S", "A"): 3}


def test_a_sum_too_large_to_store_is_unknown():
    stock = table(*[("A", 10**18 - 1)] * 5, ("B", 4601234567890), ("C", 10**30))

    assert figures(stock) == {"A": None, "B": 4601234567890, "C": None}
    assert stock.skipped[0].sku == "A"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[(sku, sku) for sku in ("007", "ab-7", "70.250", "7E210", "NA", "A B", "O'Neil", "C++")],
        *[("\xa0A \n", "A"), ("\u200bA\0\0", "A"), ("'TRM-05", "TRM-05"), ('="007"', "007")],
        *[(12345.0, "12345"), (Decimal("12345.00"), "12345"), ("и\u0306", "й")],
    ],
)
def test_a_sku_is_text_without_its_wrapping(cell, expected):
    assert figures(table((cell, 1))) == {expected: 1}


@pytest.mark.parametrize(
    "cell",
    ["", None, "4.60123E+12", "4,6e+12", 1.2345678901234568e18, "A\0B", "A\nB", "A\ud800", True],
    ids=ascii,
)
def test_a_spoilt_sku_is_reported_and_reaches_no_row(cell):
    stock = table(("A", 1), (cell, 2))

    assert figures(stock) == {"A": 1}
    assert (stock.skipped_count, stock.skipped[0].sku) == (1, None)
    assert stock.skipped[0].reason.isprintable()


def test_a_sku_may_have_255_characters_and_no_more():
    assert figures(table(("a" * 255, 1), ("b" * 256, 1))) == {"a" * 255: 1}


@pytest.mark.parametrize(
    "spoilt", ["N\0rth", "N\ud800", "w" * 256, {"name": "N"}], ids=lambda cell: ascii(cell)[:9]
)
def test_a_row_with_a_spoilt_warehouse_puts_its_sku_in_doubt_everywhere(tmp_path, spoilt):
    rows = [("N", "A", 5), (spoilt, "A", 2), ("N", "B", 1)]
    records = [dict(zip(("warehouse", "sku", "quantity"), row, strict=True)) for row in rows]

    stock = read(tmp_path, json.dumps(records))

    assert figures(stock) == {("N", "A"): None, "A": None, ("N", "B"): 1}


def test_a_read_with_nothing_usable_is_refused_with_the_reasons():
    with pytest.raises(Unreadable, match=r'(?s)no rows.*"есть" is not a number.*--quantity'):
        table(("A", "есть"))
