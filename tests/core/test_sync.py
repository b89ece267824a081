import os
import random
import threading
import time

import pytest

from app.db.engine import transaction
from app.net.lock import redis
from app.stock import intake, narrowing
from tests.support.shop import skus
from tests.support.waiting import wait_until


def sync_error(shop):
    return shop.value("SELECT error FROM jobs WHERE kind = 'sync'")


def test_only_differences_are_sent(shop, wms, ozon):
    shop.stock_up(skus(1000), ozon)
    shop.cycle()
    assert (ozon.stocks(), ozon.write_requests) == (skus(1000), 10)

    shop.cycle()
    assert ozon.write_requests == 10

    wms.update(skus(7, quantity=3))
    shop.cycle()
    assert [len(write.items) for write in ozon.log[10:]] == [7]
    assert ozon.stocks() == wms.stock


def test_a_sku_that_vanishes_goes_to_zero_and_can_return(shop, wms, ozon):
    shop.stock_up({"MUG": 5, "CAP": 2}, ozon)
    shop.cycle()

    wms.remove("MUG")
    shop.cycle()
    wms.set("MUG", 4)
    shop.cycle()

    assert ozon.writes("MUG") == [5, 0, 4]


def test_a_sku_that_the_source_never_listed_is_left_alone(shop, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    ozon.list_offers(["BY-HAND"])
    ozon.set_stock("BY-HAND", 9)

    shop.cycle()

    assert ozon.stocks() == {"MUG": 5, "BY-HAND": 9}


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


def test_awkward_skus_arrive_as_they_are(shop, wms, ozon):
    names = ['a"b', "a,b", "a\\b", "\\.", "O'Neil", ":name", "100%", "{x}", "NULL", "Кружка №1"]
    shop.stock_up(dict.fromkeys(names, 3), ozon)

    shop.cycle()

    assert ozon.stocks() == wms.stock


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


def test_a_sync_that_lost_its_lock_cannot_overwrite_a_newer_read(shop, wms, ozon, monkeypatch):
    shop.stock_up({"MUG": 5}, ozon)
    has_read, may_store, stage = threading.Event(), threading.Event(), intake.stage

    def stall_the_first(*arguments):
        if not has_read.is_set():
            has_read.set()
            may_store.wait(15)
        return stage(*arguments)

    monkeypatch.setattr(intake, "stage", stall_the_first)
    slow = threading.Thread(target=shop.sync)
    slow.start()
    assert has_read.wait(30)
    redis().flushall()
    wms.set("MUG", 1)
    shop.sync()

    may_store.set()
    slow.join()

    assert shop.value("SELECT quantity FROM stock") == 1


def test_ticks_during_a_sync_cause_exactly_one_more(shop, wms, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    held = wms.fail("hold", times=1)
    first = threading.Thread(target=shop.sync)
    first.start()
    wait_until(lambda: held.hits, what="the first read")

    for _ in range(5):
        shop.sync()
    held.release()
    first.join()
    shop.drain()

    assert wms.reads == 2


def test_each_warehouse_adds_up_the_ones_it_draws_on(shop, sandbox):
    ozon = shop.connect("ozon", sandbox.ozon(warehouses=[1, 2], requests_per_minute=None))
    first, second = shop.config["channels"]["ozon"]["warehouses"]
    first["from"], second["from"] = ["Main", "Shop"], ["Shop"]
    shop.save()
    shop.stock_up({("MUG", "Main"): 5, ("MUG", "Shop"): 2, ("MUG", "Broken"): 9}, ozon)
    shop.stock_up({("CAP", "Main"): 1}, ozon)

    shop.cycle()

    assert ozon.stocks(1) == {"MUG": 7, "CAP": 1}
    assert ozon.stocks(2) == {"MUG": 2, "CAP": 0}


@pytest.mark.parametrize(
    ("rules", "mend"), [({}, "list the ones to add up"), ({"from": ["main"]}, 'mean "Main"')]
)
def test_warehouses_are_never_guessed(shop, sandbox, rules, mend):
    ozon = shop.connect("ozon", sandbox.ozon(requests_per_minute=None), rules=rules)
    shop.stock_up({("MUG", "Main"): 5, ("MUG", "Broken"): 9}, ozon)
    ozon.set_stock("MUG", 4)

    shop.cycle()

    assert ozon.write_requests == 0
    assert mend in shop.value("SELECT fault FROM warehouses")


def test_another_account_under_the_same_name_starts_afresh(shop, sandbox, ozon):
    shop.stock_up(skus(3), ozon)
    shop.cycle()

    real = shop.connect("ozon", sandbox.ozon(offers=skus(3), requests_per_minute=None))
    shop.cycle()

    assert real.stocks() == skus(3)


def test_history_is_bounded(shop, wms, ozon, clock):
    shop.stock_up({"MUG": 20}, ozon)
    for quantity in range(10, 2, -1):
        wms.set("MUG", quantity)
        shop.cycle()
    assert [figure for _, figure, _ in shop.listing("MUG").history] == [3, 4, 5, 6, 7]

    clock.advance(days=4)
    shop.sweep()

    with transaction() as db:
        assert not any(db.value(f"SELECT count(*) FROM {t}") for t in ("runs", "writes", "falls"))


def test_a_read_cut_down_to_its_changes_stores_what_a_whole_one_would(shop, wms, ozon, monkeypatch):
    monkeypatch.setattr(narrowing, "_FEWEST_ROWS", 1)
    staged, stage = [], intake.stage
    monkeypatch.setattr(intake, "stage", lambda db, read: staged.append(read) or stage(db, read))
    chance, names = random.Random(1), list(skus(12))
    shop.stock_up(skus(12), ozon)

    for step in range(40):
        wms.update({name: chance.randint(0, 9) for name in chance.sample(sorted(wms.stock), 2)})
        match chance.randrange(8):
            case 0:
                wms.remove(chance.choice(names))
            case 1:
                wms.set(chance.choice(names), chance.choice([3, "unreadable"]))
            case 2:  # A read that is remembered in Redis, and then not stored.
                with monkeypatch.context() as patch:
                    patch.setattr(intake, "store", lambda *_: 1 / 0)
                    with pytest.raises(ZeroDivisionError):
                        shop.sync()
        shop.sync()

        stored = dict(shop.rows("SELECT sku, reported FROM stock WHERE NOT missing"))
        assert stored == {k: None if v == "unreadable" else v for k, v in wms.stock.items()}, step
        assert shop.value("SELECT rows FROM sources") == len(wms.stock)
    assert {"full", "changes"} <= {read.coverage for read in staged}
