"""A dry run names exactly the figures that a sync then sends."""

import pytest

from app.jobs.preview import preview


def foretold(shop):
    result = preview(shop.settings, most=None)
    (counts,) = result.warehouses
    assert counts.up + counts.down + counts.zero + counts.unknown == len(result.changes)
    return {change.item: [change.desired] for change in result.changes}


@pytest.mark.parametrize("mode", ["observe", "live"])
def test_a_zero_is_foretold_for_an_offer_with_no_stock_row(shop, ozon, mode):
    stock = {"NO-ROW": 0, "NEW": 3, "ZERO": 0, "SAME": 5, "GONE": 0}
    shop.connect("ozon", ozon, rules={"mode": mode})
    shop.stock_up(stock, ozon)
    for sku, quantity in {"ZERO": 0, "SAME": 5, "GONE": 5}.items():
        ozon.set_stock(sku, quantity)

    told = foretold(shop)
    shop.connect("ozon", ozon)
    shop.cycle()

    assert told == {sku: ozon.writes(sku) for sku in stock if ozon.writes(sku)}
    assert told.keys() == {"NO-ROW", "NEW", "GONE"}


def test_what_the_old_tool_has_written_since_the_last_read_back_counts(shop, ozon):
    shop.connect("ozon", ozon, rules={"mode": "observe"})
    shop.stock_up({"MENDED": 5, "SPOILT": 5}, ozon)
    ozon.set_stock("SPOILT", 5)
    shop.cycle()
    ozon.set_stock("MENDED", 5)
    ozon.set_stock("SPOILT", 9)

    assert foretold(shop) == {"SPOILT": [5]}


def test_a_refused_figure_is_foretold_only_once_it_has_changed(shop, wms, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    ozon.refuse("MUG", "PRODUCT_HAS_NOT_BEEN_TAGGED_YET")
    shop.cycle()

    assert foretold(shop) == {}
    assert len(preview(shop.settings, full=True).changes) == 1
    wms.set("MUG", 4)
    assert foretold(shop) == {"MUG": [4]}


def test_it_says_that_a_paused_channel_would_get_nothing(command, shop, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    command("pause", "ozon")

    assert "But the channel is paused" in command("sync", "--dry-run").output
