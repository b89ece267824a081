"""The service's own processes freeze, die and leak."""

import signal

import psutil

from app.local import daemons
from tests.support import faults
from tests.support.stage import PROGRAMS

_STALLED = "A worker has run no task"
_DIED = "A process has died"


def all_workers_frozen(drill):
    faults.freeze(drill.stage, "worker1", "worker2")
    drill.strike()
    assert "No stock is being synced" in drill.hear(_STALLED)


def one_worker_frozen(drill):
    (worker,) = faults.freeze(drill.stage, "worker2")
    drill.strike()
    assert "The other workers go on" in drill.hear(_STALLED)
    _await_end(drill, worker)


def worker_resumed_with_an_old_batch(drill):
    """It is not under `run`, as if on another host, or it would be killed before it could wake."""
    stage = drill.stage
    worker = stage.start_worker("remote")
    order = faults.sabotage(stage, "remote", "freeze")
    while order.exists():
        sku = drill.lower()
        stage.rows("UPDATE jobs SET requested_at = now() WHERE kind = 'sync' RETURNING 1")
        drill.wait(
            lambda: not order.exists() or all(map(drill.is_exact, drill.accounts)), "a batch"
        )
    drill.strike()
    drill.change(sku, 0)
    drill.hear(_STALLED)
    drill.await_stock(*drill.accounts)

    worker.signal(signal.SIGCONT)
    works = "SELECT worked_at > now() - interval '2 seconds' FROM heartbeats WHERE pid = :pid"
    drill.wait(lambda: stage.value(works, pid=worker.pid), "the resumed worker to work")
    worker.stop()  # It first finishes what it holds.
    for account in drill.accounts.values():
        assert account.writes(sku) == sorted(account.writes(sku), reverse=True)


def busy_child_killed(drill):
    workers = [drill.stage.program(name) for name in ("worker1", "worker2")]
    read = drill.wms.fail("hang", times=1)
    drill.wait(lambda: read.hits, "a child to be reading")
    daemons.kill([child for worker in workers for child in worker.children()])
    drill.strike()
    drill.hear(_DIED)


def worker_killed(drill):
    _kill(drill, "worker1")


def beat_killed(drill):
    _kill(drill, "beat")


def watchdog_killed(drill):
    _kill(drill, "watchdog")


def task_leaking(drill):
    order = faults.sabotage(drill.stage, "wms", "leak")
    drill.wait(lambda: not order.exists(), "the leak to start")
    drill.strike()
    drill.hear(_DIED)
    reasons = "SELECT count(*) FROM crashes WHERE reason LIKE '%grew past%'"
    drill.wait(lambda: drill.stage.value(reasons), "the record of the kill")


def task_killing_its_process(drill):
    with drill.during(faults.poisoned(drill.stage, "wms")):
        drill.hear(_DIED)
        assert "killed its process 3 times" in drill.hear("Dead letter")
        drill.sell_out()
        drill.await_stock("outlet")


def run_killed_and_started_again(drill):
    """Syncing outlives `run`, and the next `run` replaces its programs: none runs twice."""
    stage = drill.stage
    old = [stage.program(name) for name in PROGRAMS]
    daemons.kill([psutil.Process(stage.service.pid)])
    drill.see_others_go_on()
    stage.run()
    _await_end(drill, *old)
    drill.strike()


def everything_killed_and_started_again(drill):
    stage = drill.stage
    stage.close()
    drill.strike()
    stage.run()
    drill.hear(_DIED)


def _kill(drill, name):
    family = daemons.family(drill.stage.program(name))
    family[0].kill()
    drill.strike()
    assert name in drill.hear(_DIED)
    _await_end(drill, *family)


def _await_end(drill, *doomed):
    drill.wait(lambda: not any(map(daemons.is_alive, doomed)), "the old processes to end")
