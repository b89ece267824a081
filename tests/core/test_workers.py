"""The required shape, on real prefork workers and beat."""

import json
import subprocess
import sys
from importlib import import_module

import psutil
import pytest

from app import trigger
from app.db.jobs import Job
from app.net.lock import redis
from tests.support.shop import skus
from tests.support.waiting import wait_until

SHORT_LEASE = {"call": "2s", "lease": "4s", "visibility_timeout": "5s", "resend": "3s"}


def celery(shop, *arguments):
    command = [sys.executable, "-m", "celery", "-A", "app", *arguments]
    subprocess.run(command, cwd=shop.folder, check=True, capture_output=True)


def queued(queue):
    return [json.loads(message)["headers"]["task"] for message in redis().lrange(queue, 0, -1)]


def chords(shop):
    return [row.status for row in shop.rows("SELECT status FROM runs WHERE kind = 'push'")]


def test_plain_celery_does_the_whole_job_in_a_chord(shop, ozon):
    shop.stock_up(skus(1000), ozon)
    shop.start_worker()

    celery(shop, "call", "tasks.sync")

    wait_until(lambda: set(chords(shop)) == {"done"} and len(ozon.stocks()) == 1000, what="it")
    assert ozon.stocks() == skus(1000)
    assert [len(write.items) for write in ozon.log] == [100] * 10
    assert redis().pubsub_channels("celery-task-meta-*") == [], "a leak for each subtask"


def test_700_ticks_with_no_worker_leave_one_sync_waiting_and_no_old_figure_is_sent(
    shop, wms, ozon, clock
):
    shop.stock_up({"MUG": 1000}, ozon)
    shop.cycle()
    wms.set("MUG", 999)
    shop.sync()  # Planned, and not yet sent when the workers went down.
    shop.configure(sync={"interval": "1ms"})

    def ticks():
        # Each tick of the sync and of the orders asks a queue what waits in it.
        asked = redis().info("commandstats").get("cmdstat_lrange", {"calls": 0})["calls"]
        wms.set("MUG", 998 - asked % 900)
        return asked

    before, beat = ticks(), shop.start_beat()
    wait_until(lambda: ticks() - before > 2 * 700 + 100, what="700 ticks", timeout=90)
    beat.kill()
    assert sorted(queued("sync")) == ["tasks.orders", "tasks.sync"]
    assert sorted(queued("control")) == ["tasks.dispatch", "tasks.probe"]

    shop.configure(sync={"interval": "30s"})
    clock.advance(seconds=700 * 30)
    wms.set("MUG", 7)
    reads = wms.reads
    shop.start_workers("worker1", "worker2")

    wait_until(lambda: chords(shop) and set(chords(shop)) == {"done"}, what="the write")
    assert ozon.writes("MUG") == [1000, 7]
    # Dispatch starts an overdue sync too. If it is the quicker, the tick causes one more.
    assert wms.reads - reads in (1, 2)


def test_a_killed_workers_subtask_is_redelivered_and_its_chord_finishes(shop, ozon):
    shop.configure(timers=SHORT_LEASE)
    shop.stock_up(skus(100), ozon)
    hung = ozon.fail("hang", lane="write", times=1)
    doomed = shop.start_worker("worker1")
    trigger.request([Job("sync", "wms")])
    wait_until(lambda: hung.hits, what="the batch to be on its way")

    doomed.kill()
    shop.start_worker("worker2")

    wait_until(lambda: set(chords(shop)) == {"done"}, what="the chord to finish", timeout=60)
    wait_until(lambda: ozon.stocks() == skus(100), what="the stock")


def test_a_killed_worker_and_a_flushed_redis_lose_nothing_and_break_no_limit(shop, sandbox, wms):
    ozon = shop.connect("ozon", sandbox.ozon(requests_per_minute=300, item_cooldown=1))
    shop.configure(timers=SHORT_LEASE, sync={"interval": "1s"})
    shop.stock_up(skus(3000), ozon)
    hung = ozon.fail("hang", lane="write", times=1, after=4)
    workers = shop.start_workers("worker1", "worker2")
    shop.start_beat()

    wait_until(lambda: hung.hits, what="a batch to be on its way")
    for worker in workers:
        worker.kill()
    shop.start_workers("worker1", "worker2")
    for requests in (10, 20):
        wait_until(lambda n=requests: ozon.write_requests >= n, what="more writes")
        wms.update(skus(requests, quantity=requests))
        redis().flushall()

    wait_until(lambda: ozon.stocks() == wms.stock, what="exact stock", timeout=90)
    assert ozon.throttled == 0
    assert shop.value("SELECT count(*) FROM dead_letters") == 0


def test_three_failures_make_one_dead_letter_which_closes_when_the_work_succeeds(shop, ozon):
    shop.configure(timers={"gate_closed": "300ms"})
    shop.stock_up({"MUG": 5}, ozon)
    ozon.fail("error", lane="write", status=503)
    shop.start_worker()
    shop.start_beat()

    wait_until(lambda: shop.value("SELECT times > 1 FROM dead_letters"), what="a repeated letter")
    (letter,) = shop.rows("SELECT * FROM dead_letters")
    assert (letter.task, letter.subject, letter.closed_at) == ("tasks.push", "ozon", None)
    assert "503" in letter.error
    assert "Traceback" in letter.trace
    assert ozon.write_requests >= 3 + 1

    ozon.heal()
    wait_until(lambda: shop.value("SELECT closed_at FROM dead_letters"), what="it to close")
    assert ozon.stock("MUG") == 5
    assert "failed" in chords(shop)


def test_a_running_service_follows_its_config_and_outlives_a_broken_one(shop, sandbox, wms, ozon):
    shop.configure(sync={"interval": "300ms"}, timers={"probe": "500ms"})
    shop.stock_up({"MUG": 5}, ozon)
    shop.start_worker()
    shop.start_beat()
    wait_until(lambda: ozon.stock("MUG") == 5, what="the first write")

    other = sandbox.ozon(offers=["MUG"], requests_per_minute=None, item_cooldown=0)
    shop.connect("другой", other, rules={"buffer": 1})
    wait_until(lambda: other.stock("MUG") == 4, what="the new channel")

    shop.path.write_text("[sources.wms\n")
    wms.set("MUG", 2)
    wait_until(lambda: (ozon.stock("MUG"), other.stock("MUG")) == (2, 1), what="a further write")


def test_a_bug_that_quotes_a_secret_reaches_celery_masked(shop, ozon, monkeypatch):
    def quote_the_key(settings, *_):
        raise KeyError(settings.channels["ozon"].api_key.get_secret_value())

    monkeypatch.setattr("app.jobs.push.push", quote_the_key)

    with pytest.raises(RuntimeError, match=r"KeyError: '\*\*\*'"):
        import_module("tasks.push").push("ozon")


def test_a_worker_adds_children_while_a_channel_hangs_and_lets_them_go(shop, sandbox, wms, ozon):
    other = shop.connect("other", sandbox.ozon(requests_per_minute=None, item_cooldown=0))
    shop.configure(timers={"probe": "500ms", "silence": "30s"})
    shop.stock_up(skus(300), ozon, other)
    held = ozon.fail("hold", lane="write")
    worker = psutil.Process(shop.start_worker().pid)
    usual = len(worker.children())
    shop.start_beat()
    wait_until(lambda: held.hits == usual, what="a hung call in each of the usual children")

    wms.set("SKU-000001", 0)
    trigger.request([Job("sync", "wms")])
    wait_until(lambda: other.stocks() == wms.stock, what="the other channel", timeout=20)
    assert len(worker.children()) > usual

    held.release()
    wait_until(lambda: len(worker.children()) == usual, what="the spares to go")
    wms.set("SKU-000002", 0)
    trigger.request([Job("sync", "wms")])
    wait_until(lambda: ozon.stocks() == other.stocks() == wms.stock, what="a further write")
    assert shop.value("SELECT count(*) FROM crashes") == 0
