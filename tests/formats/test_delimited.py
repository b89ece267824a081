"""CSV as people and programs really save it, and files that are not stock at all."""

import pytest

from app.sources.read import Unreadable
from tests.support.stock_files import figures, read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsku;name;quantity\r\nA;x;1\r\nB;y;2",
        "sku\tname\tquantity\rA\tx, y; z\t1\rB\ty\t2\r",
        'sku, name, quantity\nA, "x, y", 1\nB, y, 2\n',
        "sep=|\nsku|name|quantity\nA|x|1\nB|y|2\n",
        "Отчёт, склад, март, 2026\nsku;name;quantity\nA;x, y, z, w;1\nB;x, y, z, w;2\n",
        'sku;name;quantity\nA;"two\nlines; ""quoted""";1\nB;y;2\n',
        'sku;name;quantity\nA;"Штопка" белые;1\nB;"two\nlines";2\n',
        'sku;name;quantity\nA;Экран 24";1\nB;y;2\n',
        "sku;quantity\r\nA;1\r\nB;2\r\n\x1a",
        "sku;quantity;name\nA;1;x;\nB;2;y;\n",
        "sku;name;quantity;note\nA;x;1\nB;y;2;new\n",
        "sku;name;quantity\nA;x;1\nB;y;2\nИтого: 2 позиции",
    ],
)
def test_any_usual_dialect_reads_the_same(tmp_path, text):
    stock = read(tmp_path, text)

    assert figures(stock) == {"A": 1, "B": 2}
    assert not stock.skipped


@pytest.mark.parametrize("row", ["B,Bolt,10,2,90", "B,Bolt,10,2,", "B,Bolt", "B-1", "B,2,90"])
def test_a_row_whose_cells_may_have_slipped_is_unknown(tmp_path, row):
    stock = read(tmp_path, f"sku,name,quantity,price\nA,x,1,5\n{row}\nC,x,1,5\n")

    assert figures(stock) == {"A": 1, row.split(",")[0]: None, "C": 1}
    assert "cells under 4 headers" in stock.skipped[0].reason


@pytest.mark.parametrize(
    "rest",
    ["Кру", "B;Bolt;1", 'B;Bolt;1;"9', 'B;"Bo\n', 'B;"Bolt;1;5\nC;"Nut";2;5\nD;x;3;5\n'],
)
def test_a_file_cut_off_in_a_row_or_with_an_open_quote_is_refused(tmp_path, rest):
    with pytest.raises(Unreadable, match="truncated"):
        read(tmp_path, f"sku;name;quantity;price\nA;x;1;5\n{rest}")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding):
    content = "sku;quantity\nЧай;1\n".encode(encoding)

    with pytest.raises(Unreadable, match=r'--encoding "cp1251", or encoding = "cp1251"'):
        read(tmp_path, content)
    assert figures(read(tmp_path, content, encoding=encoding)) == {"Чай": 1}


@pytest.mark.parametrize("encoding", ["ansi-1251", "hex"])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(Unreadable, match="no encoding"):
        read(tmp_path, "sku;quantity\nA;1\n", encoding=encoding)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("\ufeff\n \n", "no rows"),
        ("Артикул;Остаток\n;\n", "no rows"),
        ("\n<!DOCTYPE html><html><body>503", "HTML"),
        ("<br />\n<b>Warning</b>: mysqli", "HTML"),
        ('<?xml version="1.0"?>\n<html xmlns="x"/>', "HTML"),
        ('<?xml version="1.0"?><Workbook/>', "neither CommerceML nor YML"),
        ("%PDF-1.7", "PDF"),
    ],
)
def test_what_holds_no_stock_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(tmp_path, content)
