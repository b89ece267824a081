"""When a program is killed, and when it is given time."""

import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psutil
import pytest

from app.health import passes, repair
from app.health.roster import Roster
from app.settings.alerts import Health

NOW = datetime.now(UTC)
SECOND = timedelta(seconds=1)


@pytest.fixture
def worker():
    with subprocess.Popen(["sleep", "60"]) as popen:
        yield psutil.Process(popen.pid)
        popen.kill()


def roster(worker, *, silent, servers_up=9999, worked=True):
    last = NOW - silent * SECOND
    heartbeat = SimpleNamespace(
        name="worker1@here",
        host=socket.gethostname(),
        pid=worker.pid,
        started_at=last,
        worked_at=last if worked else None,
        stopped_at=None,
    )
    return Roster([heartbeat], NOW, NOW - servers_up * SECOND, Health())


@pytest.mark.parametrize(
    ("age", "facts", "stuck"),
    [
        (500, {"silent": 44}, False),
        (500, {"silent": 46}, True),
        (500, {"silent": 300, "servers_up": 20}, False),
        (100, {"silent": 90, "worked": False}, False),
        (130, {"silent": 90, "worked": False}, True),
        (60, {"silent": 300}, False),
    ],
    ids=["working", "stalled", "after an outage", "starting", "never starts", "a reused pid"],
)
def test_only_a_program_that_could_have_worked_is_stuck(worker, monkeypatch, age, facts, stuck):
    monkeypatch.setattr(repair.time, "time", lambda: worker.create_time() + age)

    assert repair.is_stuck(roster(worker, **facts), "worker1", worker, 45 * SECOND) == stuck


def test_a_worker_that_killing_does_not_cure_is_given_longer(worker, monkeypatch):
    monkeypatch.setattr(repair.time, "time", lambda: worker.create_time() + 500)
    kills = []
    supervised = SimpleNamespace(programs=lambda: {"worker1": worker.pid}, kill=kills.append)
    repairer = repair.Repairer(supervised, lambda name: True)

    for _ in range(4):
        repairer.mend(roster(worker, silent=50))
    assert len(kills) == 2
    repairer.mend(roster(worker, silent=100))
    assert len(kills) == 3


def test_the_watchdog_loads_nothing_heavy():
    heavy = {"celery", "kombu", "sqlalchemy", "apprise", "sentry_sdk", "rich"}
    code = "import sys, app.cli.watch, app.health.watchdog; print(*sys.modules)"

    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_a_container_check_takes_the_watchdogs_word_while_it_holds(watch):
    host = socket.gethostname()
    assert passes.is_valid("worker1", host)

    watch.working.remove("worker1@test")
    watch.after(seconds=50)
    assert not passes.is_valid("worker1", host) and passes.is_valid("worker2", host)
