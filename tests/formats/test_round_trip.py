"""A generated stock table reads back the same in every shape that it can be written in."""

import csv
import json
import math
from collections import defaultdict
from decimal import Decimal
from itertools import groupby
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.sources.read import Unreadable
from tests.support.stock_files import as_csv, as_xls, as_xlsx, commerceml, figures, read, tags, yml

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
skus = st.one_of(
    st.text('AbZ019ЧйЁ-/.,;"&< #', min_size=1, max_size=10).map(str.strip).filter(bool),
    st.sampled_from(["007", "7", "1.50", "7E210", "NA", "Total Quartz", "Итого-1", "Кружка"]),
)
quantities = st.one_of(st.integers(-5, 3000).map(Decimal), st.decimals(-5, 2_000_000, places=2))
warehouses = st.sampled_from(["Склад Север", "Склад Юг", 'Склад "3", Тверь'])
tables = st.lists(st.tuples(warehouses, skus, quantities), min_size=1, max_size=12)


def sums(lots):
    found = defaultdict(Decimal)
    for warehouse, sku, quantity in lots:
        found[warehouse, sku] += quantity
    return found


def russian(quantity):
    return f"{quantity:,}".replace(",", "\xa0").replace(".", ",") if quantity else ""


def plain(lots, spell):
    header = ["Склад", "Артикул", "Наименование", "Остаток, шт."]
    return [header, *([w, sku, "Чай;\n«Ёж», 1 кг", spell(q)] for w, sku, q in lots)], {}


def report(lots, spell):
    header, *rows = plain(lots, spell)[0]
    total = ["Итого", "", "", spell(sum(q for _, _, q in lots))]
    rows = [["Остатки"], ["Период:", "март"], [], header, *rows[:2], [], header, *rows[2:], total]
    return [["", *row[::-1], ""] if len(row) == 4 else row for row in rows], {}


def grouped(lots, spell):
    rows = [["Склад", "", "Сейчас"], ["Артикул", "Номенклатура", "Доступно"]]
    merges, levels = [(0, 0, 0, 1)], {}
    for warehouse, group in groupby(lots, key=lambda lot: lot[0]):
        goods = list(group)
        merges.append((len(rows), 0, len(rows), 1))
        rows.append([warehouse, "", spell(sum(q for _, _, q in goods))])
        levels |= dict.fromkeys(range(len(rows), len(rows) + len(goods)), 1)
        rows += [[sku, "Чай", spell(q)] for _, sku, q in goods]
    return rows, {"merges": merges, "levels": levels}


def wide(lots, spell):
    names = sorted({warehouse for warehouse, _, _ in lots})
    rows = [
        ["Артикул", *(cell for name in [*names, "Итого"] for cell in (name, ""))],
        ["", *["Резерв", "Остаток"] * (len(names) + 1)],
    ]
    for warehouse, sku, quantity in lots:
        cells = [
            spell(quantity) if name in (warehouse, "Итого") else "" for name in [*names, "Итого"]
        ]
        rows.append([sku, *(part for cell in cells for part in (9, cell))])
    return rows, {"merges": [(0, 2 * at + 1, 0, 2 * at + 2) for at in range(len(names) + 1)]}


def by_sku(lots):
    found = defaultdict(list)
    for (warehouse, sku), quantity in sums(lots).items():
        found[sku].append((quoteattr(warehouse), quantity))
    return found.items()


def as_commerceml(lots):
    store = '<Склад ИдСклада={} КоличествоНаСкладе="{}"/>'.format
    return commerceml(
        tags(Ид=number, Артикул=sku) + "".join(store(*pair) for pair in pairs)
        for number, (sku, pairs) in enumerate(by_sku(lots))
    )


def as_yml(lots):
    outlet = '<outlet warehouse_name={} instock="{}"/>'.format
    return yml((sku, "".join(outlet(*pair) for pair in pairs)) for sku, pairs in by_sku(lots))


def as_json(lots):
    return json.dumps([{"warehouse": w, "sku": sku, "quantity": float(q)} for w, sku, q in lots])


SAVERS = {
    "csv": (russian, lambda rows, shape: as_csv(rows)),
    "tsv": (str, lambda rows, shape: "\ufeff" + as_csv(rows, "\t", lineterminator="\n")),
    "quoted": (russian, lambda rows, shape: as_csv(rows, ",", quoting=csv.QUOTE_ALL)),
    "xlsx": (float, lambda rows, shape: as_xlsx(rows, **shape)),
    "inline": (russian, lambda rows, shape: as_xlsx(rows, inline=True)),
    "xls": (float, lambda rows, shape: as_xls(rows, **shape)),
}


def expected(lots):
    return {place: max(0, math.floor(total)) for place, total in sums(lots).items()}


@pytest.mark.parametrize("layout", [plain, report, grouped, wide])
@seeded
@given(lots=tables)
def test_a_table_reads_back_the_same_in_every_layout_and_format(tmp_path, layout, lots):
    blanks = {(w, sku): 0 for w, _, _ in lots for _, sku, _ in lots} if layout is wide else {}

    for name, (spell, write) in SAVERS.items():
        stock = read(tmp_path, write(*layout(lots, spell)))

        assert figures(stock) == blanks | expected(lots), name
        assert not stock.skipped, name


@seeded
@given(lots=tables)
def test_records_and_offers_read_back_the_same(tmp_path, lots):
    for write in (as_json, as_commerceml, as_yml):
        assert figures(read(tmp_path, write(lots))) == expected(lots), write.__name__


LOTS = [("Склад Юг", "A-1", Decimal(5)), ("Склад Север", "Б-2", Decimal("2.5"))]
WHOLE = [
    *(write(*grouped(LOTS, spell)) for spell, write in SAVERS.values()),
    *(write(LOTS) for write in (as_json, as_commerceml, as_yml)),
]


@settings(seeded, max_examples=300)
@given(which=st.integers(0, len(WHOLE) - 1), at=st.floats(0, 1), damage=st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, which, at, damage):
    whole = WHOLE[which].encode() if isinstance(WHOLE[which], str) else WHOLE[which]
    start = int(at * len(whole))

    try:
        stock = read(tmp_path, whole[:start] + damage + whole[start + max(len(damage), 1) :])
    except Unreadable as refusal:
        assert str(refusal).encode()
    else:
        assert all(figure is None or figure >= 0 for figure in figures(stock).values())
