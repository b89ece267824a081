"""Telling goods from titles, groups and totals."""

import pytest

from app.sources.read import Unreadable
from tests.support.stock_files import as_csv, as_xls, as_xlsx, figures, read

HEADER = "Артикул;Наименование;Остаток\n"
workbooks = pytest.mark.parametrize("write", [as_xlsx, as_xls])


@pytest.mark.parametrize(
    "row",
    [
        *["Итого;;5", "ИТОГО:;;5", ";Итого:;5", "Всего по складу;;5", "Grand Total;;5"],
        *["Total;;5", "A-1 Итог;;5", "Итого Юг;;5", "A-1;Итого;5", "Итого;1 позиция;5"],
        *[";;", ";Посуда;", "Игрушки/Мягкие;;", "Ответственный: Иванов", HEADER.strip()],
    ],
)
def test_a_total_a_label_or_a_repeated_header_is_not_data(tmp_path, row):
    stock = read(tmp_path, f"{HEADER}A-1;Чайник;5\n{row}\nB-2;Кружка;2\n")

    assert figures(stock) == {"A-1": 5, "B-2": 2}
    assert not stock.skipped


@pytest.mark.parametrize(
    "row",
    [
        *["Total Quartz 9000;Масло;5", "TOTAL-5W30;;5", "Total;Масло;5", "Итого-7;;5"],
        *["Итоговый тест;Книга;5", "Total Quartz;;5", "M-1;Total;5", "Кружка;;5", "MUG;;5"],
    ],
)
def test_goods_that_only_resemble_a_total_or_a_group_are_kept(tmp_path, row):
    stock = read(tmp_path, f"{HEADER}A-1;Чайник;5\n{row}\nB-2;Кружка;2\n")

    assert figures(stock) == {"A-1": 5, row.split(";")[0]: 5, "B-2": 2}


def test_a_subtotal_in_the_warehouse_column_is_not_a_warehouse(tmp_path):
    stock = read(tmp_path, "sku;name;warehouse;quantity\nA;x;N;1\nA;x;Total;1\n;;N Total;1\n")

    assert figures(stock) == {("N", "A"): 1}
    assert not stock.skipped


def test_a_label_whose_figure_is_the_sum_of_the_rows_below_is_a_group(tmp_path):
    rows = "Посуда;;10\nЧайники;;7\nA-1;x;5\nA-2;x;2\nКружки;;3\nB-1;x;3\nИтого;;10\n"

    assert figures(read(tmp_path, HEADER + rows)) == {"A-1": 5, "A-2": 2, "B-1": 3}


def test_in_a_plain_list_a_figure_equal_to_the_next_is_a_coincidence(tmp_path):
    stock = read(tmp_path, f"{HEADER}A-1;x;1\nКружка;;5\nB-2;x;5\n")

    assert figures(stock) == {"A-1": 1, "Кружка": 5, "B-2": 5}


def test_a_row_that_numbers_the_columns_is_not_data(tmp_path):
    assert figures(read(tmp_path, f"№;{HEADER}1;2;3;4\n1;2;Чай;7\n")) == {"2": 7}


def test_stock_without_a_sku_is_reported_by_its_row(tmp_path):
    stock = read(tmp_path, f"Отчёт\n\n{HEADER}A-1;Чайник;5\n;Кружка;2\n")

    assert stock.skipped == [("row 5", None, "the SKU is missing")]


def test_a_second_table_with_other_columns_is_refused(tmp_path):
    with pytest.raises(Unreadable, match="Another table starts in row 4"):
        read(tmp_path, "Артикул;Цена;Остаток\nA;100;5\n\nАртикул;Остаток;Цена\nB;2;900\n")


def test_a_second_block_under_other_warehouses_is_refused(tmp_path):
    block = ";Склад {};Склад {}\nАртикул;Остаток;Остаток\nA;1;2\n".format

    with pytest.raises(Unreadable, match="Another table starts in row 4"):
        read(tmp_path, block("Север", "Юг") + block("Запад", "Восток"))


BY_WAREHOUSE = [
    ["Склад", "", "Остаток"],
    ["Артикул", "Номенклатура", ""],
    ["Основной", "", 7],
    ["A-1", "Чайник", 5],
    ["B-2", "Кружка", 2],
    ["FBS-2", "", 4],
    ["A-1", "Чайник", 4],
    ["Итого", "", 11],
]


@pytest.mark.parametrize(
    "content",
    [
        as_csv(BY_WAREHOUSE),
        as_xlsx(BY_WAREHOUSE, levels={3: 1, 4: 1, 6: 1}),
        as_xlsx(BY_WAREHOUSE, merges=[(0, 0, 0, 1), (2, 0, 2, 1), (5, 0, 5, 1)]),
        as_xls(BY_WAREHOUSE, levels={3: 1, 4: 1, 6: 1}),
    ],
    ids=["flat", "outlined", "merged", "xls"],
)
def test_groups_are_warehouses_where_the_header_says_so(tmp_path, content):
    expected = {("Основной", "A-1"): 5, ("Основной", "B-2"): 2, ("FBS-2", "A-1"): 4}

    assert figures(read(tmp_path, content)) == expected


def test_a_category_inside_a_warehouse_needs_the_outline(tmp_path):
    rows = [*BY_WAREHOUSE[:3], ["Посуда", "", 7], *BY_WAREHOUSE[3:5]]

    stock = read(tmp_path, as_xlsx(rows, levels={3: 1, 4: 2, 5: 2}))

    assert figures(stock) == {("Основной", "A-1"): 5, ("Основной", "B-2"): 2}
    with pytest.raises(Unreadable, match='under "Основной" in row 3 do not add up'):
        read(tmp_path, as_csv(rows))


def test_warehouses_may_be_the_second_level_and_stand_over_the_names(tmp_path):
    rows = [
        ["Организация", "", "Остаток"],
        ["Склад", "", ""],
        ["Номенклатура", "Артикул", ""],
        ["ООО Пример", "", 5],
        ["Основной", "", 5],
        ["Чайник", "A-1", 5],
    ]

    assert figures(read(tmp_path, as_xlsx(rows, levels={4: 1, 5: 2}))) == {("Основной", "A-1"): 5}


def test_warehouses_listed_under_their_goods_are_not_counted_again(tmp_path):
    text = f"{HEADER}Склад;;\nA-1;Чайник;5\nОсновной;;3\nFBS-2;;2\n"

    assert figures(read(tmp_path, text)) == {"A-1": 5}


@workbooks
def test_a_group_merged_over_the_sku_column_is_neither_goods_nor_a_warehouse(tmp_path, write):
    rows = [["Артикул", "Товар", "Остаток"], ["2024-A", "", 99], ["A-1", "Чайник", 5]]

    assert figures(read(tmp_path, write(rows, merges=[(1, 0, 1, 1)]))) == {"A-1": 5}


@workbooks
def test_goods_above_their_own_lots_are_counted_once(tmp_path, write):
    rows = [["Артикул", "Товар", "Остаток"], ["A", "Чай", 5], ["A", "П-1", 3], ["A", "П-2", 2]]

    assert figures(read(tmp_path, write(rows, levels={2: 1, 3: 1}))) == {"A": 5}


def test_rows_folded_by_hand_leave_the_one_above_them_as_goods(tmp_path):
    rows = [["Артикул", "Остаток"], ["A-1", 5], ["B-2", 5]]

    assert figures(read(tmp_path, as_xlsx(rows, levels={2: 1}))) == {"A-1": 5, "B-2": 5}


@workbooks
def test_a_merged_sku_or_warehouse_holds_for_each_of_its_rows(tmp_path, write):
    rows = [["Склад", "Артикул", "Остаток"], ["Юг", "A", 1], ["", "", 2], ["old", "B", 4]]

    stock = read(tmp_path, write(rows, merges=[(1, 0, 3, 0), (1, 1, 2, 1)]))

    assert figures(stock) == {("Юг", "A"): 3, ("Юг", "B"): 4}


def test_a_merged_figure_counts_once_and_is_unknown_for_other_goods(tmp_path):
    rows = [["Артикул", "Цена", "Остаток"], ["A", 1, 5], ["", 2], ["B", 1, 7], ["C", 1]]
    rows += [["D", "нет в наличии"]]
    merges = [(1, 0, 2, 0), (1, 2, 2, 2), (3, 2, 4, 2), (5, 1, 5, 2)]

    stock = read(tmp_path, as_xlsx(rows, merges=merges))

    assert figures(stock) == {"A": 5, "B": 7, "C": None, "D": None}
