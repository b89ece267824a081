"""What is said when the service's own programs, queues and servers go wrong."""

import json

import pytest

from app.db import heartbeats
from app.db.engine import transaction
from app.health import conditions, metrics, samples, vigil
from app.health.watchdog import Watchdog
from app.net.lock import redis
from tests.support.machine import free_port
from tests.support.waiting import wait_until
from tests.support.watching import PROGRAMS


def stop_cleanly(*names):
    with transaction() as db:
        for name in names:
            heartbeats.stopped(db, name)


def start_again(*names):
    with transaction() as db:
        for name in names:
            heartbeats.started(db, PROGRAMS[name], name)


def test_dead_workers_are_one_alarm_whatever_follows_from_them(watch, shop, wms):
    wms.set("MUG", 0)
    shop.sync()
    redis().lpush("sync", *range(20))
    watch.working = {"beat"}
    assert watch.after(seconds=40, syncing=False) == []

    (alarm,) = watch.after(seconds=10, syncing=False)
    assert "worker1@test, worker2@test" in alarm and alarm.startswith("🔴")
    assert watch.after(minutes=30, syncing=False) == []
    assert list(watch.found()) == ["worker_stalled"]

    start_again("worker1@test", "worker2@test")
    watch.working = set(PROGRAMS)
    redis().delete("sync")
    (all_clear,) = watch.round() + watch.settle()
    assert all_clear.startswith("🟢")


def test_one_stalled_worker_is_silent_until_the_other_stalls_too(watch):
    watch.working.remove("worker1@test")
    (first,) = watch.after(seconds=50)
    watch.working.remove("worker2@test")
    (second,) = watch.after(seconds=50)
    watch.working.add("worker2@test")
    (third,) = watch.settle()

    assert [first[:4], second[:4], third[:4]] == ["🟠 #1", "🔴 #1", "🟠 #1"]


def test_a_worker_that_is_gone_for_good_ages_out_or_is_dismissed(watch, shop):
    watch.working.remove("worker1@test")
    watch.after(hours=25)
    assert watch.found() == {}

    watch.working = {"worker1@test", "beat"}
    watch.after(minutes=1)
    assert "--forget worker2@test" in watch.found()["worker_stalled"].message
    assert shop.cli("watch", "--forget", "worker2@test").returncode == 0
    assert watch.found() == {}


def test_a_dead_beat_is_one_alarm(watch):
    watch.working.remove("beat")

    (alarm,) = watch.after(minutes=5, syncing=False)
    assert "Beat" in alarm


@pytest.mark.parametrize("pause", [{"seconds": 20}, {"hours": 5}])
def test_an_ordinary_restart_raises_nothing(watch, shop, wms, clock, pause):
    wms.set("MUG", 0)
    shop.sync()
    stop_cleanly(*PROGRAMS, vigil.WATCHDOG)
    clock.advance(**pause)
    watch.working, watch.watchdog = set(), Watchdog()

    heard = watch.round() + watch.after(seconds=30, syncing=False)
    start_again(*PROGRAMS)
    watch.working = set(PROGRAMS)
    assert heard + watch.after(seconds=10, syncing=False) + watch.settle() == []


def test_a_service_whose_workers_never_come_up_is_an_alarm(watch):
    stop_cleanly("worker1@test", "worker2@test")
    watch.working = {"beat"}

    (alarm,) = watch.after(seconds=50, syncing=False)
    assert "No worker is running" in alarm


def test_live_workers_that_do_not_sync_are_an_alarm(watch):
    assert watch.after(seconds=80, syncing=False) == []

    (alarm,) = watch.after(seconds=20, syncing=False)
    assert "reading the source" in alarm and "reading orders" in alarm


def test_a_slow_read_is_reported_unless_such_reads_are_usual(watch):
    def read_for(minutes):
        watch.execute("UPDATE jobs SET started_at = now() WHERE kind = 'sync'")
        watch.clock.advance(minutes=minutes)
        watch.shop.poll()
        return watch.after(seconds=0, syncing=False)

    assert "going on for 3 min" in read_for(3)[0]
    watch.execute("UPDATE runs SET started_at = finished_at - interval '3 minutes'")
    watch.settle()
    assert read_for(4) == []


def test_queue_length_counts_priority_lists_and_held_messages(watch):
    redis().lpush("sync", "a", "b")
    redis().lpush("sync\x06\x166", "c", "d")
    redis().hset("unacked", "e", json.dumps([{}, "", "sync"]))
    assert watch.round() == []

    redis().hset("unacked", "f", json.dumps([{}, "", "sync"]))
    (told,) = watch.round()
    assert 'Queue "sync" is backed up. Messages: 6' in told


def test_a_message_that_nobody_takes_is_reported_by_its_age(watch):
    redis().lpush("push.ozon", "a")
    watch.round()

    (told,) = watch.after(minutes=3)
    assert "the first has waited 3 min" in told


def test_crashes_in_a_row_are_one_message_and_no_problem(watch):
    start_again("worker1@test")
    (told,) = watch.round()
    start_again("beat")

    assert "worker1@test: it was killed" in told
    assert conditions.healthy(list(watch.found().values()))
    assert watch.after(minutes=1) + watch.after(minutes=11) + watch.settle() == []


def test_the_dead_man_url_is_pinged_only_while_syncing_works(watch, sandbox, wms):
    pings = sandbox.dead_man.pings
    wait_until(lambda: len(pings) == 2, what="a ping from each of the first rounds")
    wms.fail("error")
    for _ in range(3):
        watch.after(minutes=2)
    wms.heal()
    watch.after(minutes=5)

    wait_until(lambda: len(pings) >= 3, what="a ping")
    assert len(pings) == 3


def test_with_redis_down_that_alone_is_told(watch, shop, monkeypatch, redis_url):
    shop.configure(health={"unreachable_for": "0s"})
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    watch.working = set()
    (alarm,) = watch.after(minutes=5, syncing=False)
    assert "Redis is down" in alarm

    monkeypatch.setenv("REDIS_URL", redis_url)
    assert watch.after(seconds=20, syncing=False) == []


def test_with_postgres_down_the_alarm_goes_past_the_outbox(watch, shop, monkeypatch, database_url):
    shop.configure(health={"unreachable_for": "0s"})
    monkeypatch.setenv("DATABASE_URL", f"postgresql://a:s3cret-word@127.0.0.1:{free_port()}/a")
    watch.watchdog.check(shop.settings)
    (alarm,) = wait_until(lambda: watch.telegram.texts, what="the alarm")
    watch.watchdog.check(shop.settings)
    assert "The database is down" in alarm and "s3cret" not in alarm
    assert watch.found()["database_down"].at_risk
    assert b"stocksync_at_risk 1.0" in metrics.render(shop.settings)

    monkeypatch.setenv("DATABASE_URL", database_url)
    assert [text[0] for text in watch.round() + watch.settle()] == ["🔴", "🟢"]


def test_a_watchdog_is_missed_only_by_workers_that_it_has_watched(watch, clock):
    def later():
        clock.advance(minutes=2)
        watch.shop.cycle()
        watch.execute("UPDATE heartbeats SET worked_at = now() WHERE role <> 'watchdog'")

    later()
    assert list(watch.found()) == ["watchdog_gone"]

    stop_cleanly(*PROGRAMS)
    start_again(*PROGRAMS)
    later()
    assert watch.found() == {}


def test_samples_are_taken_once_a_minute_and_kept_for_a_day(watch, shop, wms, clock):
    wms.set("MUG", 0)
    shop.sync()
    assert samples.take(shop.settings) and not samples.take(shop.settings)
    clock.advance(hours=25)
    samples.take(shop.settings)

    with transaction() as db:
        assert [row[1:] for row in samples.history(db)] == [(0, 1)]
