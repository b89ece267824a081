"""Self-repair and reporting, with real workers. The timers are scaled down."""

import os
import signal
from pathlib import Path

import psutil
import pytest
import requests

from app.celery import celery
from app.local import processes
from app.local.daemons import is_alive
from app.net.lock import redis
from tests.support.waiting import wait_until

QUICK = {
    "timers": {"probe": "500ms", "lock": "2s"},
    "health": {"silence": "4s", "clear_after": "1s", "failing_for": "0s", "ping_every": "1s"},
    "sync": {"interval": "1s"},
}


@pytest.fixture
def telegram(shop, ozon, sandbox):
    shop.stock_up({"MUG": 5}, ozon)
    shop.configure(
        **QUICK,
        workers={"concurrency": 2},
        alerts={"telegram": sandbox.telegram.config(), "messages_per_minute": 6000},
    )
    return sandbox.telegram


def heard(telegram, words):
    def texts():
        return [text for text in telegram.texts if words in text]

    return wait_until(texts, what=f'a message with "{words}"', timeout=60)


def at_work(shop, program):
    """Its process, once it has worked."""

    def process():
        pid = processes.programs().get(program)
        return shop.value(
            "SELECT pid FROM heartbeats WHERE pid = :p AND worked_at IS NOT NULL", p=pid
        )

    return psutil.Process(wait_until(process, what=f"{program} at work", timeout=90))


def ended(process):
    wait_until(lambda: not is_alive(process), what="its end", timeout=60)


def test_run_mends_whatever_freezes_and_shows_no_secret(shop, ozon, wms, telegram, sandbox):
    secrets = [ozon.key, telegram.token.partition(":")[2], "marker-"]
    shop.configure(
        sources={"wms": {"url": f"{wms.url}?token=marker-wms-key"}},
        timers={"gate_closed": "200ms"},
        flower={"password": "marker-flower"},
        alerts={"dead_man_url": sandbox.dead_man.url},
    )
    run = shop.start("run", "app", "run", env={"SENTRY_DSN": sandbox.sentry.dsn})
    workers = [at_work(shop, name) for name in ("worker1", "worker2")]
    wait_until(lambda: sandbox.dead_man.pings and sandbox.sentry.check_ins, what="the pings")

    # One child, then both workers and beat.
    child = workers[0].children()[0]
    child.suspend()
    ended(child)
    heard(telegram, "a child process was frozen")
    for program in [*workers, at_work(shop, "beat")]:
        os.killpg(program.pid, signal.SIGSTOP)
    wms.set("MUG", 0)
    heard(telegram, "A worker has run no task")
    wait_until(lambda: ozon.stock("MUG") == 0, what="the sell-out", timeout=90)

    # The watchdog, which the probe tells of and mends, once it has seen the new workers at work.
    wait_until(
        lambda: any("🟢" in text and "has run no task" in text for text in telegram.texts),
        what="the all-clear",
        timeout=60,
    )
    watchdog = at_work(shop, "watchdog")
    watchdog.suspend()
    heard(telegram, "The watchdog has been silent")
    ended(watchdog)

    # Services that quote the keys back in their errors.
    shop.configure(alerts={"urls": ["mailto://shop:marker-mail-pass@127.0.0.1:1?from=a@shop.test"]})
    ozon.fail("error", "write", message=f"Bad {ozon.key}")
    wms.set("MUG", 2)
    heard(telegram, 'Channel "ozon" is failing')
    wms.fail("error", message="Bad marker-wms-key")
    telegram.fail("error", times=1, message=f"Bad {telegram.token}")
    heard(telegram, 'Source "wms" cannot be read')
    event = wait_until(lambda: _event_of(sandbox.sentry, "push"), what="Sentry's event")
    assert event["tags"]["channel"] == "ozon" and event["tags"]["run"]

    home = shop.folder / "home"
    seen = {
        "alerts": str(telegram.texts),
        "Sentry": sandbox.sentry.raw.decode(),
        "Flower": wait_until(lambda: _failed_tasks(shop), what="failures in Flower"),
        "metrics": _get(shop, "web", "/metrics"),
        "logs": "".join(map(Path.read_text, (home / "logs").glob("*.log"))) + run.log,
        "tables": str([shop.rows(f"SELECT * FROM {t}") for t in ("dead_letters", "gates", "jobs")]),
        "commands": str([each.cmdline() for each in map(psutil.Process, _pids())]),
    }
    assert all("***" in seen[place] for place in ("alerts", "Sentry", "Flower", "logs", "tables"))
    assert [(place, s) for place, text in seen.items() for s in secrets if s in text] == []

    # A child past the memory cap.
    child = at_work(shop, "worker1").children()[0]
    at_work(shop, "watchdog")
    shop.configure(workers={"kill_megabytes": 10})
    ended(child)
    reasons = "SELECT count(*) FROM crashes WHERE reason LIKE '%grew past 10 MB%'"
    wait_until(lambda: shop.value(reasons), what="the record of the kill")


def _event_of(sentry, step):
    return next((e for e in sentry.events if e.get("tags", {}).get("step") == step), None)


def _get(shop, section, path):
    address = shop.config[section]["listen"]
    reply = requests.get(f"http://{address}{path}", auth=("admin", "marker-flower"), timeout=20)
    reply.raise_for_status()
    return reply.text


def _failed_tasks(shop):
    tasks = _get(shop, "flower", "/api/tasks")
    return "FAILURE" in tasks and tasks + _get(shop, "flower", "/api/workers?refresh=1")


def _pids():
    return processes.programs().values()


def test_a_hard_time_limit_is_one_event_and_one_dead_letter(shop, wms, ozon, sandbox):
    shop.configure(workers={"concurrency": 1})
    # The worker inherits this, and so is deaf to the soft limit, as a task stuck in C would be.
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    try:
        worker = shop.start_worker(env={"SENTRY_DSN": sandbox.sentry.dsn})
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)
    wms.fail("hang")

    celery.send_task("tasks.sync", ["wms"], soft_time_limit=0.5, time_limit=1)
    event = wait_until(lambda: _event_of(sandbox.sentry, "sync"), what="Sentry's event")
    worker.stop()  # It first sends whatever else it has for Sentry.

    assert event["exception"]["values"][-1]["type"] == "TimeLimitExceeded"
    assert event["tags"]["source"] == "wms" and sandbox.sentry.events == [event]
    assert shop.rows("SELECT cause, times FROM dead_letters") == [("TimeLimitExceeded", 1)]


def test_a_lost_child_is_one_event_and_a_container_check_ends_a_frozen_worker(
    shop, wms, telegram, sandbox
):
    worker = shop.start_worker(env={"SENTRY_DSN": sandbox.sentry.dsn})
    shop.configure(
        timers={"silence": "2m", "call": "2m", "lease": "3m", "visibility_timeout": "4m"}
    )
    wms.fail("hang")
    assert shop.cli("sync").returncode == 0
    wait_until(lambda: wms.reads, what="the read")
    for child in psutil.Process(worker.pid).children():
        child.kill()
    event = wait_until(lambda: _event_of(sandbox.sentry, "sync"), what="Sentry's event")
    assert event["exception"]["values"][-1]["type"] == "WorkerLostError"
    assert event["tags"]["source"] == "wms"

    def check():
        return shop.cli("watch", "--worker", "worker1")

    wait_until(lambda: check().returncode == 0, what="a passed check")

    # Asked to stop, it is no crash, though its task hangs and it has to be killed.
    wait_until(
        lambda: wms.reads > 1 or not redis().exists("stocksync:lock:sync/wms"),
        what="the dead child's lock to expire",
    )
    assert shop.cli("sync").returncode == 0
    wait_until(lambda: wms.reads > 1, what="another read")
    worker.popen.terminate()
    wait_until(
        lambda: shop.value("SELECT stopped_at FROM heartbeats"), what="its goodbye", timeout=8
    )
    family = [psutil.Process(worker.pid), *psutil.Process(worker.pid).children()]
    worker.signal(signal.SIGSTOP)
    wait_until(lambda: "was killed" in check().stderr, what="the kill")
    assert not any(map(is_alive, family))
