from app.health import conditions
from tests.support.shop import skus
from tests.support.trade import connect, explained, open_shop, reported, set_rules, waits


def test_an_unlisted_sku_costs_no_request_until_it_is_listed(shop, wms, ozon):
    wms.set("NEW", 3)
    open_shop(shop, {"MUG": 5, "OLD": 2}, ozon)
    assert reported("unlisted") == [("ozon", "NEW", [])]
    assert explained("NEW").unlisted_on == ["ozon"]

    ozon.list_offers(["NEW"])
    ozon.delist("OLD")
    shop.read_catalogues()
    wms.set("OLD", 1)
    shop.cycle()

    assert [sorted(item.sku for item in write.items) for write in ozon.log] == [
        ["MUG", "OLD"],
        ["NEW"],
    ]
    assert reported("unlisted") == [("ozon", "OLD", [])]


def test_an_empty_catalogue_delists_nothing(shop, wms, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.fail("empty", lane="catalogue")

    shop.read_catalogues()
    wms.set("MUG", 0)
    shop.cycle()

    assert ozon.stock("MUG") == 0


def test_near_misses_are_suggested_and_no_match_at_all_is_an_error(shop, wms, ozon):
    twins = {"00123": "123", "45": "0045", "mug-1": "MUG-1", "CAP-2": "САР-2", "TRAY": None}
    ozon.list_offers([*filter(None, twins.values()), "TRAYS", "1230"])
    wms.update(dict.fromkeys(twins, 5))

    shop.cycle()

    assert ozon.write_requests == 0
    assert {row.name: row.near_misses for row in reported("unlisted")} == {
        sku: [offer] if offer else [] for sku, offer in twins.items()
    }
    failures = [each.kind for each in conditions.assess(shop.settings) if each.spoils_sync]
    assert "nothing_matches" in failures

    shop.configure(aliases={"00123": ["123"]})
    shop.drain()
    assert ozon.stocks() == {"123": 5}
    assert shop.rows("SELECT listed_skus, unlisted_skus FROM channels") == [(1, 4)]


def test_an_offer_that_the_source_never_named_is_reported_and_zeroed_on_request(shop, ozon):
    ozon.list_offers(["mug", "EMPTY"])
    ozon.set_stock("mug", 7)
    open_shop(shop, {"MUG": 5}, ozon)
    assert reported("unnamed") == [("ozon", 7001, "mug", 7, ["MUG"])]

    set_rules(shop, zero_unnamed=True)
    shop.drain()

    assert ozon.stocks() == {"MUG": 5, "mug": 0}


def test_a_new_key_is_taken_up_with_nothing_lost(shop, wms, ozon):
    open_shop(shop, {"MUG": 5, "CUP": 5}, ozon)
    key = ozon.rotate_key()
    ozon.order("MUG", 2)
    wms.set("MUG", 0)
    shop.cycle()
    assert "gate_closed" in waits("MUG")
    wms.set("MUG", 4)
    shop.cycle()

    shop.configure(channels={"ozon": {"api_key": key}})
    shop.cycle()

    assert (ozon.writes("MUG"), ozon.writes("CUP")) == ([5, 2], [5])


def test_wildberries_is_matched_by_barcode_size_or_article_and_never_by_a_guess(shop, wms):
    wb = connect(shop, "wb", "wildberries")
    wb.list_offers(["MUG"])
    wb.add_card("SHIRT", {"S": "4600001", "M": "4600002", "L": "4600003"})
    wb.add_card("HAT", {"56": "4600004", "58": "4600005"})
    wms.update({"MUG": 1, "4600001": 2, "SHIRT/M": 3, "SHIRT/L": 4, "4600003": 5, "HAT": 6})

    shop.cycle()

    assert wb.stocks() == {"MUG": 1, "SHIRT/S": 2, "SHIRT/M": 3}
    assert sorted(row.reason for row in reported("ambiguous")) == [
        *['"HAT" also names other offers'] * 2,
        'the source has it twice, as "SHIRT/L" and "4600003"',
    ]
    assert waits("SHIRT/L", "wb") == ["ambiguous"]
    assert [each.item for each in explained("4600002").listings] == ["SHIRT/M"]

    wms.remove("4600003")
    shop.cycle()
    assert wb.stock("SHIRT/L") == 4


def test_an_offer_that_turns_ambiguous_may_fall_but_not_rise(shop, wms):
    wb = connect(shop, "wb", "wildberries")
    wb.add_card("SHIRT", {"S": "4600001"})
    wms.set("SHIRT", 2)
    shop.cycle()

    wb.add_card("SHIRT", {"S": "4600001", "M": "4600002"})
    shop.read_catalogues()
    for quantity in (9, 0):
        wms.set("SHIRT", quantity)
        shop.cycle()

    assert len(reported("ambiguous")) == 2
    assert (wb.writes("SHIRT/S"), wb.writes("SHIRT/M")) == ([2, 0], [])


def test_a_refused_batch_loses_only_its_bad_items_in_few_requests(shop):
    wb = connect(shop, "wb", "wildberries")
    wb.refuse("SKU-000007")
    wb.refuse("SKU-000040", "ProductPropertyConflict")  # This one does not name its item.

    open_shop(shop, skus(64), wb)

    assert set(skus(64)) - set(wb.stocks()) == {"SKU-000007", "SKU-000040"}
    assert sorted(row.name for row in reported("refused")) == ["SKU-000007", "SKU-000040"]
    assert sum(write.status >= 400 for write in wb.log) <= 8
    assert waits("SKU-000007", "wb") == ["parked"]
