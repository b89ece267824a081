"""Work that is interrupted, misconfigured or mistimed comes right with no one's help."""

import os
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest

from app.cli import following
from app.db import jobs
from app.db.engine import transaction
from app.db.jobs import Job
from app.health import backlog
from app.jobs import controls, dispatch
from app.jobs.progress import Follower
from app.ledger import locks
from app.net import gates
from app.stock import configuration
from tests.support.machine import free_port
from tests.support.trade import connect, open_shop
from tests.support.waiting import wait_until


def due():
    with transaction() as db:
        return jobs.due(db)


@contextmanager
def stuck(shop, service, *job):
    """The job runs, and waits for the service's answer until the block ends."""
    held = service.fail("hold", times=1)
    running = threading.Thread(target=shop.run_job, args=job)
    running.start()
    try:
        wait_until(lambda: held.hits, what="the call")
        yield
    finally:
        held.release()
        running.join()


def test_a_first_catalogue_read_that_failed_is_tried_again(shop, ozon, clock):
    shop.stock_up({"MUG": 2}, ozon)
    ozon.fail("error", times=1)
    shop.read_catalogues()
    shop.poll()

    clock.advance(seconds=2)
    shop.cycle()

    assert ozon.stock("MUG") == 2


def test_a_job_that_lost_its_process_is_run_again(shop, ozon, clock):
    shop.stock_up({"MUG": 2}, ozon)
    configuration.apply(shop.settings)
    with transaction() as db:
        jobs.start(db, Job("catalogue", "ozon"), rest=timedelta(seconds=15))

    clock.advance(seconds=16)
    shop.cycle()

    assert ozon.stock("MUG") == 2


def test_a_long_job_is_not_asked_for_without_a_pause(shop, wms, ozon, clock):
    open_shop(shop, {"MUG": 5}, ozon)
    with stuck(shop, wms, "sync", "wms"):
        clock.advance(seconds=16)
        shop.sync()
        assert Job("sync", "wms") not in due()
    assert Job("sync", "wms") in due()


def test_an_empty_catalogue_is_not_asked_for_every_second(shop, ozon, clock):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.archive("MUG")
    shop.read_catalogues()

    clock.advance(seconds=2)
    assert Job("catalogue", "ozon") not in due()
    clock.advance(seconds=30)
    assert Job("catalogue", "ozon") in due()


def test_an_old_failure_does_not_end_the_wait_for_a_new_sync(shop, wms, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    wms.fail("empty", times=1)
    shop.sync()

    follower = Follower(shop.settings)
    with stuck(shop, wms, "sync", "wms"):
        shop.poll()
        shop.read_catalogues()
        assert follower.look().reading == [Job("sync", "wms")]


def test_the_wait_for_a_sync_ends_when_redis_is_down(shop, ozon, monkeypatch, capsys):
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}/0")
    monkeypatch.setattr(following, "_LINE_EVERY_SECONDS", 0)
    monkeypatch.setattr("app.trigger.send", lambda *_, **__: False)

    assert not following.follow(shop.settings, following.ask(shop.settings), lambda: None)
    assert "Redis is down" in capsys.readouterr().out


def test_one_item_that_is_never_answered_for_does_not_close_the_gate(shop, wms, ozon, clock):
    open_shop(shop, {"MUG": 5, "ODD": 5}, ozon)
    ozon.fail("missing_rows", skus=["ODD"])
    wms.set("ODD", 4)
    for _ in range(6):
        clock.advance(seconds=200)
        shop.cycle()

    wms.set("MUG", 0)
    shop.cycle()

    assert ozon.stock("MUG") == 0
    assert shop.listing("ODD").setbacks >= 5


def test_a_sell_out_does_not_wait_for_another_channels_first_poll(shop, wms, ozon):
    open_shop(shop, {"MUG": 5, "CAP": 1}, ozon)
    with stuck(shop, connect(shop, "other"), "orders", "other"):
        wms.update({"MUG": 0, "CAP": 9})
        shop.sync()
        shop.push()
        assert ozon.stocks() == {"MUG": 0, "CAP": 1}


def test_a_unit_that_a_cancellation_puts_back_on_sale_is_a_sell_out(shop, wms, ozon):
    open_shop(shop, {"MUG": 1}, ozon)
    order = ozon.order("MUG")
    wms.set("MUG", 0)
    shop.cycle()

    ozon.cancel(order)
    shop.poll()

    assert (ozon.stock("MUG"), shop.listing("MUG").urgency) == (1, 0)


def test_a_mistyped_key_frees_no_order(shop, ozon):
    wildberries = connect(shop, "wb", "wildberries")
    open_shop(shop, {"MUG": 1}, ozon, wildberries)
    wildberries.order("MUG")
    shop.cycle()
    token = shop.config["channels"]["wb"]["token"]

    for typed in (token[: len(token) // 2], token):
        shop.configure(channels={"wb": {"token": typed}})
        shop.cycle()
        assert ozon.writes("MUG") == [1, 0]


@pytest.mark.parametrize("kind", ["ozon", "wildberries", "yandex_market"])
def test_the_orders_of_a_replaced_account_end_at_the_first_poll_of_the_new(shop, kind):
    old = connect(shop, "shop", kind)
    open_shop(shop, {"MUG": 5}, old)
    old.order("MUG", 2)
    shop.cycle()

    new = connect(shop, "shop", kind)
    new.list_offers(["MUG"])
    shop.cycle()

    assert new.stock("MUG") == 5


def test_a_clock_that_is_set_back_stops_nothing(shop, wms, ozon, clock):
    open_shop(shop, {"MUG": 5}, ozon)
    shop.sweep()
    clock.advance(hours=-3)
    wms.set("MUG", 0)

    shop.sweep()
    clock.advance(seconds=10)
    shop.cycle()

    assert ozon.stock("MUG") == 0


def test_an_export_dated_in_the_future_does_not_hide_the_next(shop, ozon):
    shop.config["sources"]["wms"] = {"kind": "file", "path": "*.csv"}
    shop.save()
    ozon.list_offers(["MUG"])
    for name, quantity, ahead in [("a", 5, 3 * 3600), ("b", 0, 0)]:
        export = shop.folder / f"{name}.csv"
        export.write_text(f"sku,quantity\nMUG,{quantity}\n")
        os.utime(export, (time.time() + ahead,) * 2)
        shop.cycle()

    assert ozon.writes("MUG") == [5, 0]


def test_a_renamed_channel_stays_paused(shop, wms, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    controls.pause(shop.settings, "ozon", who="test")

    shop.config["channels"] = {"main": shop.config["channels"]["ozon"]}
    shop.save()
    wms.set("MUG", 9)
    shop.cycle()

    assert ozon.writes("MUG") == [5]


def test_the_wait_for_a_sync_covers_a_read_back_that_had_failed(shop, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    ozon.revoke_key()
    shop.read_back()
    ozon.restore_key()

    follower = Follower(shop.settings)
    with transaction() as db:
        gates.reopen(db)

    assert Job("read_back", "ozon") in follower.look().reading


def test_nobody_steps_over_a_very_large_plan_while_it_is_written(shop, wms, ozon):
    open_shop(shop, {"MUG": 5}, ozon)
    wms.set("MUG", 4)
    shop.sync()

    def look():
        with transaction() as db:
            waiting = backlog.count_in_full(db)["ozon"]["waiting"]
        return waiting, len(list(dispatch.top_up(shop.settings, ["ozon"])))

    with transaction() as planning:
        locks.lock_out_onlookers(planning, "wms")
        assert look() == (0, 0)
    assert look() == (1, 1)
