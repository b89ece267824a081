"""Finding the header, and choosing columns by it."""

import pytest

from app.sources.read import Unreadable
from tests.support.stock_files import figures, read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Код;SKU;offer_id;Артикул;Остаток\nd;c;b;a;1", {"a": 1}),
        ("Код;SKU;Offer ID;Остаток\nd;c;b;1", {"b": 1}),
        ("Код;sku;Остаток\nd;c;1", {"c": 1}),
        ("Артикул;SKU;Количество\n'TRM-05;100000301;4", {"TRM-05": 4}),
        ('АРТИКУЛ ;Остаток;"Свободный\nостаток, шт."\nA;9;1', {"A": 1}),
        ("Артикул*;Кол во (шт)\nA;1", {"A": 1}),
        ("Артикул;Начальный остаток;Конечный остаток;Остаток, руб.\nA;9;1;500", {"A": 1}),
        ("Артикул;Остаток;В наличии\nA;1;1,0", {"A": 1}),
        ("Название склада;Артикул;Наличие\nЮг;A;1", {("Юг", "A"): 1}),
        ("Остаток\nАртикул;Остаток\nA;1", {"A": 1}),
        ("Склад\nАртикул;Остаток\nA;1", {"A": 1}),
        ("Склад Север;;\nАртикул;Товар;Остаток\nA;x;1", {"A": 1}),
        ("Показатели:;Количество;\nАртикул;Товар;Остаток\nA;x;1", {"A": 1}),
        ("Код;12345\n\nАртикул;Остаток\nA;1", {"A": 1}),
        ("Артикул;Товар;Остаток\n;;шт.\nA;x;1", {"A": 1}),
        ("Артикул;Нач. остаток;;Остаток;\n;Кол-во;Сумма;Кол-во;Сумма\nA;9;8;1;7", {"A": 1}),
        ("Артикул;Количество;;\n;Начальный остаток;Списано;Конечный остаток\nA;9;8;1", {"A": 1}),
        (";Сейчас;Ожидается;Всего\nАртикул;Доступно;Доступно;Доступно\nA;1;5;6", {"A": 1}),
        ("Склад;Артикул;Сейчас;\n;;Резерв;Доступно\nЮг;A;9;1", {("Юг", "A"): 1}),
    ],
)  # fmt: skip
def test_the_usual_headers_are_found_and_ranked(tmp_path, text, expected):
    stock = read(tmp_path, text)

    assert figures(stock) == expected
    assert not stock.skipped


@pytest.mark.parametrize(
    "text",
    [
        "Артикул;Склад Север;;Склад Юг;;Итого;\n" + ";Остаток;Доступно" * 3 + "\nA;9;1;9;2;18;3",
        ";Склад Север;Склад Юг;Итого\nАртикул;Остаток;Остаток;Остаток\nA;1;2;3",
        "Артикул;Остаток;;\n;Склад Север;Склад Юг;Итого\nA;1;2;3",
        "Артикул;Склад Север;;Склад Юг\n;Остаток;Доступно;Остаток\nA;9;1;2",
        "Артикул;Склад Север;Склад Юг;Итого\nA;1;2;3",
    ],
)
def test_columns_under_warehouses_give_a_row_for_each(tmp_path, text):
    assert figures(read(tmp_path, text)) == {("Склад Север", "A"): 1, ("Склад Юг", "A"): 2}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Артикул;Тверь;Казань\nA;1;2", "Казань"),
        ("Артикул;Остаток;\n;Тверь;Казань\nA;1;2", "Остаток / Казань"),
        ("Артикул;Остаток;В наличии\n" + "A;1;1\n" * 3000 + "B;2;1", "row 3002"),
        (";Склад Север;Казань\nАртикул;Остаток;Остаток\nA;1;2", "Казань / Остаток"),
        (";Начальный остаток\nАртикул;Количество\nA;1", "Начальный остаток"),
        ("Артикул;Склад отгрузки;Штук\nA;2;7", "Штук"),
    ],
    ids=lambda text: text[:30],
)
def test_a_quantity_column_in_doubt_is_refused_with_the_option_and_the_config_line(
    tmp_path, text, named
):
    with pytest.raises(Unreadable, match=r'--quantity ".*", or quantity = "') as refusal:
        read(tmp_path, text)

    assert named in str(refusal.value)


def test_two_tables_side_by_side_are_refused(tmp_path):
    with pytest.raises(Unreadable, match="Several columns may hold the SKU"):
        read(tmp_path, "Артикул;Остаток;;Артикул;Остаток\nA;1;;B;1")


def test_unusual_headers_are_listed_and_can_be_named(tmp_path):
    text = "Опись\n\nШифр,Площадка,Насчитано\nA,Ангар,4\n"

    with pytest.raises(Unreadable, match=r'row 3 are "Шифр", "Площадка", "Насчитано".*--sku'):
        read(tmp_path, text)
    stock = read(tmp_path, text, sku="шифр", quantity="НАСЧИТАНО", warehouse="Площадка")

    assert figures(stock) == {("Ангар", "A"): 4}
    assert stock.columns == {"sku": "Шифр", "quantity": "Насчитано", "warehouse": "Площадка"}


@pytest.mark.parametrize("role", ["sku", "quantity", "warehouse"])
def test_a_named_column_that_is_absent_is_not_replaced_by_a_usual_one(tmp_path, role):
    with pytest.raises(Unreadable, match=f'is headed "Нет".*--{role}'):
        read(tmp_path, "Склад;Артикул;Остаток\nЮг;A;1", **{role: "Нет"})


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("Артикул;Остаток, кг;Остаток, шт\nA;9;2", "Остаток, шт"),
        ("Артикул;Остаток;\n;Тверь;Казань\nA;9;2", "Казань"),
        ("Артикул;Остаток;\n;Тверь;Казань\nA;9;2", "Остаток / Казань"),
        ("Артикул;Склад;\n;Тверь;Казань\nA;9;2", "Казань"),
        ("Артикул;Склад Север;Склад Юг;Итого\nA;1;1;2", "Итого"),
    ],
)
def test_an_option_picks_one_of_similar_columns(tmp_path, text, quantity):
    assert figures(read(tmp_path, text, quantity=quantity)) == {"A": 2}


def test_goods_not_yet_received_are_taken_off_moysklads_free_figure(tmp_path):
    stock = read(
        tmp_path,
        "Артикул;Доступно;Резерв;Ожидание;Остаток\n"
        "counted;28;2;20;10\nleft-out;8;2;20;10\nnone-here;5,000;;5,000;\nhalf;2,5;0;1;1,5\n",
    )

    assert figures(stock) == {"counted": 8, "left-out": 8, "none-here": 0, "half": 1}


@pytest.mark.parametrize(("header", "free"), [("Доступно", True), ("Остаток", False)])
def test_the_read_says_whether_its_column_is_free_stock(tmp_path, header, free):
    assert read(tmp_path, f"Артикул;{header}\nA;1").free_stock is free
