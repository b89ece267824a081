"""CommerceML and YML."""

import os
import socket
from datetime import UTC, datetime

import pytest

from app.sources.formats import MOSCOW, describe
from app.sources.read import Unreadable
from tests.support.stock_files import NOW, commerceml, figures, read, save, tags, yml

NAMES = f"<Склады><Склад>{tags(Ид='w1', Наименование='Главный')}</Склад></Склады>"
STORE = '<Склад ИдСклада="w1" КоличествоНаСкладе="3"/>'
REST = f"<Остатки><Остаток><Склад>{tags(Ид='w1', Количество=3)}</Склад></Остаток></Остатки>"
OFFER = tags(Ид="1", Артикул="A", Количество=9)


@pytest.mark.parametrize("names", [{"before": NAMES}, {"after": NAMES}], ids=["before", "after"])
@pytest.mark.parametrize(
    "form",
    [STORE, STORE.replace("Склад ", "Склады "), f"<Склады>{STORE}</Склады>", REST, REST + STORE],
    ids=["Склад", "Склады", "nested", "Остатки", "both"],
)
def test_figures_by_warehouse_replace_the_total(tmp_path, form, names):
    content = commerceml([OFFER + form], root='xmlns="urn:1C.ru:commerceml_3"', **names)

    assert figures(read(tmp_path, content)) == {("Главный", "A"): 3}


def test_identifiers_serve_where_there_are_no_names(tmp_path):
    total = f"<Остатки><Остаток>{tags(Количество='14.000')}</Остаток></Остатки>"
    offers = [tags(Ид="a#1", Артикул=" ") + REST, tags(Ид="b") + total, tags(Ид="c", Количество="")]

    assert figures(read(tmp_path, commerceml(offers))) == {("w1", "a#1"): 3, "b": 14, "c": None}


def test_sizes_that_share_an_article_are_skipped_until_told_apart(tmp_path):
    content = commerceml(
        [
            tags(Ид="a#S", Артикул="A", Штрихкод="201") + STORE,
            tags(Ид="b", Артикул="B", Количество=1),
            tags(Ид="a#M", Артикул="A", ШтрихКод="202") + STORE.replace("w1", "w2"),
        ]
    )

    stock = read(tmp_path, content)

    assert figures(stock) == {("w1", "A"): None, ("w2", "A"): None, "B": 1}
    assert [(row.sku, '--sku "Ид"' in row.reason) for row in stock.skipped] == [("A", True)]
    assert figures(read(tmp_path, content, sku="Ид")) == {
        ("w1", "a#S"): 3,
        ("w2", "a#M"): 3,
        "b": 1,
    }
    assert figures(read(tmp_path, content, sku="Штрихкод")) == {("w1", "201"): 3, ("w2", "202"): 3}


@pytest.mark.parametrize(
    "content",
    [
        commerceml([], package='СодержитТолькоИзменения="true"'),
        commerceml([], before=tags(СодержитТолькоИзменения="true")),
        commerceml([]).replace("ПакетПредложений", "ИзмененияПакетаПредложений"),
    ],
    ids=["attribute", "element", "package"],
)
def test_a_file_of_changes_says_so_and_may_be_empty(tmp_path, content):
    stock = read(tmp_path, content)

    assert (stock.coverage, figures(stock)) == ("changes", {})
    assert describe(tmp_path / "stock", MOSCOW) == (None, True)


@pytest.mark.parametrize(
    "content", [commerceml([]), "<КоммерческаяИнформация><Каталог/></КоммерческаяИнформация>"]
)
def test_a_full_file_with_no_offers_is_refused(tmp_path, content):
    with pytest.raises(Unreadable, match="no rows"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2026-03-16T08:30:00", datetime(2026, 3, 16, 5, 30, tzinfo=UTC)),
        ("2026-03-16 08:30+05:00", datetime(2026, 3, 16, 3, 30, tzinfo=UTC)),
        ("2031-01-01T00:00:00", NOW),
        ("0001-01-01T00:00:00", NOW),
        ("yesterday", NOW),
    ],
)
def test_a_read_is_as_of_the_time_in_the_file_and_never_later_than_now(tmp_path, written, expected):
    offers = commerceml([OFFER], root=f'ДатаФормирования="{written}"')
    feed = yml([("A", tags(count=1))], root=f'date="{written}"')

    assert read(tmp_path, offers).as_of == read(tmp_path, feed).as_of == expected


def test_a_date_alone_takes_its_hour_from_the_file(tmp_path):
    path = save(tmp_path, commerceml([OFFER], root='ДатаФормирования="2026-06-01"'))
    os.utime(path, (0, NOW.timestamp()))

    assert describe(path, MOSCOW) == (NOW, False)


def test_describing_a_file_needs_only_its_start(tmp_path):
    content = commerceml([OFFER] * 3000, root='ДатаФормирования="2026-06-01T15:00:00"')

    assert describe(save(tmp_path, content[:-500]), MOSCOW) == (NOW, False)
    assert describe(save(tmp_path, "sku;quantity\n"), MOSCOW) == (None, False)


def test_a_feed_gives_outlets_or_else_counts(tmp_path):
    outlets = '<outlet id="1" instock="2" warehouse_name="Юг"/><outlet id="7" instock="0"/>'
    offers = [
        ("A", f"{tags(count=9)}<outlets>{outlets}</outlets>"),
        ("007", f'{tags(count=4)}<outlets><outlet id="5"/></outlets>'),
        ("no-number", tags(price=100)),
        *[("twice", tags(count=1))] * 2,
    ]

    stock = read(tmp_path, "\n" + yml(offers))

    assert figures(stock) == {
        ("Юг", "A"): 2,
        ("7", "A"): 0,
        "007": 4,
        "no-number": None,
        "twice": None,
    }


def test_a_feeds_other_fields_can_be_named(tmp_path):
    content = yml([("1", tags(vendorCode="A", amount=3))])

    assert figures(read(tmp_path, content, sku="vendorCode", quantity="amount")) == {"A": 3}


def test_xml_follows_its_declaration(tmp_path):
    body = yml([("Чай", tags(count=1))])
    declared = '<?xml version="1.0" encoding="windows-1251"?>' + body

    assert figures(read(tmp_path, declared.encode("cp1251"))) == {"Чай": 1}
    with pytest.raises(Unreadable, match="encoding"):
        read(tmp_path, body.encode("cp1251"))


def test_xml_cut_off_anywhere_is_refused(tmp_path):
    content = commerceml([OFFER]).encode()

    for size in range(5, len(content), 3):
        with pytest.raises(Unreadable, match="truncated"):
            read(tmp_path, content[:size])


def test_a_declared_entity_is_refused_and_its_file_is_not_read(tmp_path):
    (own := tmp_path / "own.txt").write_text("5")
    doctype = f'<!DOCTYPE yml_catalog [<!ENTITY x SYSTEM "{own.as_uri()}">]>'

    with pytest.raises(Unreadable, match="declares entities"):
        read(tmp_path, doctype + yml([("A", "<count>&x;</count>")]))


def test_a_dtd_is_not_loaded_from_a_file_or_the_network(tmp_path):
    (own := tmp_path / "own.dtd").write_text('<!ENTITY x "5">')
    body = yml([("A", "<count>1&x;</count>"), ("B", "<name>a&nbsp;b</name><count>2</count>")])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for address in (own.as_uri(), f"http://127.0.0.1:{server.getsockname()[1]}/shops.dtd"):
            stock = read(tmp_path, f'<!DOCTYPE yml_catalog SYSTEM "{address}">{body}')

            assert figures(stock) == {"A": None, "B": 2}
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_undeclared_entity_does_not_end_the_file_early(tmp_path):
    offers = [(f"A-{n}", tags(count=1)) for n in range(3000)]
    offers[5] = ("B", "<name>a&nbsp;b</name>")

    with pytest.raises(Unreadable, match="nbsp"):
        read(tmp_path, yml(offers))
