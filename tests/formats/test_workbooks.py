"""What only xlsx and xls files have: sheets, cell types, formats and formulas."""

import io
import struct
import zipfile

import openpyxl
import pytest

from app.sources.formats import sheets, xlsx_strings
from app.sources.read import Unreadable
from tests.support.stock_files import as_xls, as_xlsx, figures, read

HEADER = ["Артикул", "Остаток"]
workbooks = pytest.mark.parametrize("write", [as_xlsx, as_xls])


@workbooks
def test_a_numeric_sku_is_what_its_format_shows(tmp_path, write):
    rows = [HEADER, [417, 1], [417, 2], [417, 3], [2000000481937, 4], [12345.0, 5]]
    formats = {(1, 0): "000000", (3, 0): "00\\-000", (5, 0): "0.00", (1, 1): '0 "days"'}

    stock = read(tmp_path, write(rows, formats=formats))

    assert figures(stock) == {"000417": 1, "417": 2, "00-417": 3, "2000000481937": 4, "12345": 5}


@workbooks
def test_dates_booleans_and_shares_are_not_quantities_or_skus(tmp_path, write):
    rows = [HEADER, ["A", 1], ["B", 46143], ["C", True], ["D", 1], [46143, 5]]
    formats = {(2, 1): "d-mmm", (4, 1): "0%", (5, 0): "dd.mm.yyyy"}

    stock = read(tmp_path, write(rows, formats=formats))

    assert figures(stock) == {"A": 1, "B": None, "C": None, "D": None}
    assert stock.skipped_count == 4


def test_a_formula_gives_its_saved_value_and_an_error_is_unknown(tmp_path):
    rows = [HEADER, ["A", ("=8*2", 16)], ["B", ("=1-1", 0)], ["C", ("=NA()", "#N/A")]]

    assert figures(read(tmp_path, as_xlsx(rows))) == {"A": 16, "B": 0, "C": None}


def test_a_formula_that_was_never_calculated_is_unknown(tmp_path):
    rows = [HEADER, ["A", 1], ["B", "=8*2"]]
    book, with_no_value = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(with_no_value)

    for content in (with_no_value.getvalue(), as_xlsx(rows)):
        stock = read(tmp_path, content)

        assert figures(stock) == {"A": 1, "B": None}
        assert "no saved value" in stock.skipped[0].reason


@workbooks
def test_the_one_visible_sheet_with_stock_is_read(tmp_path, write):
    sheets = {"Old": [HEADER, ["A", 9]], "Blank": [HEADER], "Now": [HEADER, ["A", 1]]}
    content = write([["Артикул", "Цена"], ["A", 100]], sheets=sheets, hidden=["Old"])

    assert figures(read(tmp_path, content)) == {"A": 1}
    assert figures(read(tmp_path, content, sheet="old")) == {"A": 9}
    with pytest.raises(Unreadable, match=r'no sheet "May".*"Now"'):
        read(tmp_path, content, sheet="May")


@workbooks
def test_several_sheets_with_stock_need_the_option(tmp_path, write):
    content = write([HEADER, ["A", 9]], sheets={"Март": [HEADER, ["A", 1]]})

    with pytest.raises(Unreadable, match=r'"Stock", "Март".*--sheet "Stock", or sheet = "Stock"'):
        read(tmp_path, content)


def test_a_hidden_sheet_does_not_stand_in_for_one_with_unusual_headers(tmp_path):
    content = as_xlsx(
        [["Шифр", "Штук"], ["A", 1]], sheets={"Old": [HEADER, ["A", 9]]}, hidden=["Old"]
    )

    with pytest.raises(Unreadable, match=r'(?s)"Шифр".*hidden sheet.*"Old"'):
        read(tmp_path, content)


def test_a_workbook_with_the_capital_letter_of_1c_is_read(tmp_path):
    renamed = io.BytesIO()
    original = zipfile.ZipFile(io.BytesIO(as_xlsx([HEADER, ["A", 1]])))
    with zipfile.ZipFile(renamed, "w") as archive:
        for name in original.namelist():
            archive.writestr(name.replace("sharedS", "SharedS"), original.read(name))

    assert figures(read(tmp_path, renamed.getvalue())) == {"A": 1}


def test_texts_beyond_those_kept_in_memory_read_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_strings, "_BYTES_IN_MEMORY", 500)
    stock = {f"Чай-{number}": number for number in range(50)}

    assert figures(read(tmp_path, as_xlsx([HEADER, *stock.items()]))) == stock


def test_merges_listed_in_any_order_reach_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_MERGES_AT_ONCE", 3)
    monkeypatch.setattr(sheets, "_ROWS_PER_SHELF", 4)
    rows = [HEADER, *(row for n in range(10) for row in ([f"A-{n}", 1], ["", 2]))]
    merges = [(2 * n + 1, 0, 2 * n + 2, 0) for n in (7, 2, 9, 0, 4, 8, 1, 6, 3, 5)]

    stock = read(tmp_path, as_xlsx(rows, merges=merges))

    assert figures(stock) == {f"A-{n}": 3 for n in range(10)}


def test_an_old_workbook_with_no_code_page_needs_the_encoding(tmp_path):
    def record(kind, body):
        return struct.pack("<HH", kind, len(body)) + body

    def label(row, column, text):
        return record(0x204, struct.pack("<4H", row, column, 0, len(text)) + text.encode("cp1251"))

    start = record(0x409, struct.pack("<3H", 0, 0x10, 0)) + record(0x443, bytes(12))
    cells = [label(0, 0, "sku"), label(0, 1, "quantity"), label(1, 0, "Чай"), label(1, 1, "3")]
    excel_4 = start + b"".join(cells) + record(0x0A, b"")

    with pytest.raises(Unreadable, match="--encoding"):
        read(tmp_path, excel_4)
    assert figures(read(tmp_path, excel_4, encoding="cp1251")) == {"Чай": 3}


@workbooks
def test_a_workbook_cut_off_anywhere_never_passes_for_less_stock(tmp_path, write):
    stock = {f"A-{number}": number for number in range(300)}
    content = write([HEADER, *stock.items()])

    for size in range(8, len(content), 211):
        try:
            assert figures(read(tmp_path, content[:size])) == stock
        except Unreadable as refusal:
            assert "truncated" in str(refusal)
