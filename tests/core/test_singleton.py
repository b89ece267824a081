"""One sync of a source runs at a time, however often it is asked for."""

import threading

from app.net.lock import redis
from app.stock import intake
from tests.support.waiting import wait_until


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
