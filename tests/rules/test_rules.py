import pytest

from app.errors import ConfigError
from app.stock import exceptions
from tests.support.trade import connect, explained, open_shop, reported, set_rules, waits


def test_each_rule_takes_effect_with_the_source_unchanged(shop, wms, ozon):
    open_shop(shop, {"FEW": 3, "MANY": 25}, ozon)
    wms.fail("error")

    for rule, few, many in [
        ({"buffer": 1}, 2, 24),
        ({"percent": 50}, 1, 12),
        ({"zero_below": 2}, 0, 12),
        ({"cap": 10}, 0, 10),
    ]:
        set_rules(shop, **rule)
        shop.drain()
        assert ozon.stocks() == {"FEW": few, "MANY": many}


def test_exceptions_replace_only_the_rules_that_they_give(shop, ozon):
    table = shop.folder / "exceptions.csv"
    table.write_text("sku,buffer,percent,zero below,cap\nA,0,,,\nB,,50%,,\nC,,,9,\nD,,,,3\n")
    set_rules(shop, buffer=2, exceptions=table.name)
    open_shop(shop, dict.fromkeys("ABCDE", 10), ozon)
    assert ozon.stocks() == {"A": 10, "B": 4, "C": 0, "D": 3, "E": 8}
    assert explained("D").listings[0].rules == [("buffer", 2, False), ("cap", 3, True)]

    table.write_text("sku,cap\nD,many\n")
    shop.drain()
    assert ozon.stock("D") == 3

    table.write_text("sku,cap\nD,5\ne,1\n")
    shop.drain()
    assert reported("unknown_parts") == [("exceptions (ozon, 7001)", "e", ["E"])]
    assert ozon.stocks() == dict.fromkeys("ABCE", 8) | {"D": 5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A,1\n", "no row has the header sku"),
        ("sku,price\nA,1\n", "none is a rule"),
        ("sku,cap,bufer\nA,1,2\n", 'Did you mean "buffer"'),
        ("sku,cap\nA,-1\n", 'row 2: cap is "-1"'),
        ("sku,cap\nA,1.000\n", 'row 2: cap is "1.000"'),
        ("sku,percent\nA,150\n", 'row 2: percent is "150"'),
        ("sku,cap\n,1\n", "row 2 has rules but no SKU"),
        ("sku,cap\nA,1\nA,2\n", "stands twice"),
    ],
)
def test_a_table_of_exceptions_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "table.csv").write_text(text)

    with pytest.raises(ConfigError, match=cause):
        exceptions.read(tmp_path / "table.csv")


def test_aliases_and_kits_draw_on_the_same_units(shop, ozon):
    shop.configure(aliases={"MUG": ["MUG-GIFT"]}, kits={"SET": {"MUG": 2, "TRAY": 1}})
    ozon.list_offers(["MUG-GIFT", "SET"])
    open_shop(shop, {"MUG": 9, "TRAY": 3}, ozon)
    assert ozon.stocks() == {"MUG": 9, "MUG-GIFT": 9, "TRAY": 3, "SET": 3}

    kit = ozon.order("SET")
    ozon.order("MUG-GIFT", 4)
    shop.cycle()
    assert ozon.stocks() == {"MUG": 3, "MUG-GIFT": 3, "TRAY": 2, "SET": 1}

    shop.configure(kits={"SET": {"MUG": 3}})
    shop.drain()
    assert ozon.stock("MUG") == 2

    ozon.cancel(kit)
    shop.cycle()
    assert ozon.stocks() == {"MUG": 5, "MUG-GIFT": 5, "TRAY": 3, "SET": 1}


def test_a_kit_with_an_unknown_part_is_left_alone_and_reported(shop, ozon):
    shop.configure(kits={"SET": {"MUG": 1, "tray": 1}})
    ozon.list_offers(["SET"])

    open_shop(shop, {"MUG": 9, "TRAY": 3}, ozon)

    assert ozon.stock("SET") is None
    assert reported("unknown_parts") == [("SET", "tray", ["TRAY"])]
    assert waits("SET") == ["unnamed"]


def test_the_last_units_are_offered_in_one_place(shop, ozon):
    other = connect(shop, "other")
    set_rules(shop, last_units=2)
    shop.stock_up({"ONLY-THERE": 1}, other)
    open_shop(shop, {"MUG": 3}, ozon, other)
    assert (ozon.stock("MUG"), other.stock("MUG")) == (3, 3)

    other.order("MUG")
    shop.cycle()

    assert ozon.stock("MUG") == 2
    assert other.stocks() == {"MUG": 0, "ONLY-THERE": 1}


def test_a_removed_warehouse_and_its_source_are_left_alone_and_reported(shop, wms, ozon, clock):
    shop.configure(sources={"second": {"kind": "http", "url": wms.url}})
    other = connect(shop, "other", source="second")
    open_shop(shop, {"MUG": 5, "CUP": 0}, ozon, other)

    del shop.config["channels"]["other"], shop.config["sources"]["second"]
    shop.save()
    wms.set("MUG", 2)
    shop.cycle()
    assert (ozon.stock("MUG"), other.stock("MUG")) == (2, 5)
    assert [row[:4] for row in reported("removed")] == [("other", 7001, "MUG", 5)]
    assert waits("MUG", "other") == ["removed"]

    clock.advance(days=8)
    shop.sweep()
    assert reported("removed") == []
    assert shop.rows("SELECT name FROM sources") == [("wms",)]


def test_open_orders_follow_their_warehouse_to_another_source(shop, wms, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.order("MUG", 2)
    shop.cycle()

    shop.config["sources"] = {"new": shop.config["sources"]["wms"]}
    set_rules(shop, source="new")
    shop.cycle()

    assert ozon.writes("MUG") == [5, 3]
    assert [order.source for order in explained("MUG").orders] == ["new"]
