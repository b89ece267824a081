"""Beat's scheduler, ticked by hand on a clock that the test sets."""

from datetime import UTC, datetime, timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from celery import Celery

from app.db import jobs
from app.db.engine import transaction
from app.jobs import layout
from app.net.lock import redis


@pytest.fixture
def syncs_at(shop, ozon, monkeypatch):
    """How many syncs beat queues when its machine's clock is so far from where it started."""
    beat, machine = import_module("tasks.beat"), SimpleNamespace(now=datetime.now(UTC))
    started_at = machine.now
    clock = SimpleNamespace(time=lambda: machine.now.timestamp(), monotonic=beat.time.monotonic)
    monkeypatch.setattr(beat, "time", clock)
    celery = Celery(set_as_current=False)
    celery.now = lambda: machine.now
    celery.conf.beat_schedule = layout.schedule(shop.settings)
    scheduler = beat.Scheduler(celery)

    def count(**offset):
        machine.now = started_at + timedelta(**offset)
        redis().delete(layout.SYNC_QUEUE)
        for _ in celery.conf.beat_schedule:  # A tick fires one entry at most.
            scheduler.tick()
        return sum(b"tasks.sync" in message for message in redis().lrange(layout.SYNC_QUEUE, 0, -1))

    count.scheduler = scheduler
    return count


def test_it_asks_for_a_dispatch_only_while_something_waits(shop, wms, ozon, syncs_at):
    def dispatches_at(seconds):
        redis().delete(layout.CONTROL_QUEUE)
        syncs_at(seconds=seconds)
        return b"tasks.dispatch" in b"".join(redis().lrange(layout.CONTROL_QUEUE, 0, -1))

    shop.stock_up({"MUG": 5}, ozon)
    assert dispatches_at(0), "the config has yet to be applied"
    shop.cycle()
    assert not dispatches_at(2)

    wms.set("MUG", 4)
    shop.sync()
    assert dispatches_at(4), "a listing waits"
    shop.drain()
    with transaction() as db:
        jobs.request(db, jobs.Job("catalogue", "ozon"))
    assert dispatches_at(6), "a job is due, whose message was lost"


def test_it_fires_at_once_and_then_at_its_interval(syncs_at):
    assert [syncs_at(seconds=seconds) for seconds in (0, 29, 31)] == [1, 0, 1]


def test_it_goes_on_firing_after_the_clock_is_set_back(syncs_at):
    assert syncs_at(seconds=0) == 1

    assert [syncs_at(hours=-3, seconds=seconds) for seconds in (0, 29, 31)] == [1, 0, 1]


def test_it_sleeps_until_a_tick_is_due_and_does_not_spin(syncs_at):
    syncs_at(seconds=0)
    syncs_at(seconds=0.995)

    assert syncs_at.scheduler.tick() == pytest.approx(0.005, abs=0.001)
