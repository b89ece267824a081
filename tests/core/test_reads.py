"""A read that is broken, old or partly unreadable puts no wrong figure on sale."""

import os
import time

import pytest

from tests.support.shop import skus


def sync_error(shop):
    return shop.value("SELECT error FROM jobs WHERE kind = 'sync'")


def test_a_skipped_sku_keeps_its_figure_less_orders_and_does_not_rise(shop, wms, ozon):
    shop.stock_up({"MUG": 5, "CAP": 2}, ozon)
    shop.cycle()

    wms.update({"MUG": "plenty", "CAP": 1})
    shop.cycle()
    assert ozon.stocks() == {"MUG": 5, "CAP": 1}
    assert shop.value("SELECT skipped FROM sources")[0][1] == "MUG"

    order = ozon.order("MUG", 2)
    shop.cycle()
    ozon.cancel(order)
    shop.cycle()
    assert ozon.stock("MUG") == 3

    wms.set("MUG", 5)
    shop.cycle()
    assert ozon.stock("MUG") == 5


def test_a_sku_that_was_never_readable_is_not_zeroed(shop, ozon):
    shop.stock_up({"MUG": None, "CAP": 2}, ozon)
    ozon.set_stock("MUG", 9)

    shop.cycle()

    assert ozon.stocks() == {"MUG": 9, "CAP": 2}


@pytest.mark.parametrize("fault", ["empty", "cut", "garbage", "error"])
def test_a_broken_read_changes_nothing_and_is_a_failed_run(shop, wms, ozon, fault):
    shop.stock_up(skus(5), ozon)
    shop.cycle()
    wms.update(skus(5, quantity=1))

    wms.fail(fault)
    shop.cycle()

    assert ozon.stocks() == skus(5)
    assert sync_error(shop)
    assert shop.value("SELECT status FROM runs ORDER BY id DESC") == "failed"


def test_a_stale_source_raises_nothing(shop, wms, ozon, clock):
    shop.stock_up({"MUG": 5}, ozon)
    shop.cycle()
    order = ozon.order("MUG", 2)
    shop.cycle()

    wms.fail("error")
    clock.advance(hours=2)
    shop.sweep()
    ozon.cancel(order)
    shop.cycle()
    assert ozon.stock("MUG") == 3

    wms.heal()
    clock.advance(minutes=5)
    shop.cycle()
    assert ozon.stock("MUG") == 5


def test_an_older_export_never_overwrites_a_newer_one(shop, ozon):
    export = shop.folder / "stock.csv"
    shop.config["sources"]["wms"] = {"kind": "file", "path": "stock.csv"}
    shop.save()
    ozon.list_offers(["MUG"])
    for quantity, age in [(2, 60), (9, 600)]:
        export.write_text(f"sku,quantity\nMUG,{quantity}\n")
        os.utime(export, (time.time() - age,) * 2)
        shop.cycle()

    assert ozon.writes("MUG") == [2]
    assert "older than the one already read" in sync_error(shop)
