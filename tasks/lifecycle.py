"""A worker's life: its logs, its proof that it consumes, and following the config."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from celery import signals
from kombu import Queue

from app import logs, trigger
from app.celery import celery
from app.db import connections, heartbeats
from app.db.engine import DatabaseDown, transaction
from app.jobs import layout
from app.net.background import in_background
from app.settings.loading import current
from tasks.base import Task
from tasks.steps import Repeating

log = logging.getLogger(__name__)

# Loaded before the children fork, which then share one copy instead of loading one each.
_READERS = {
    "http": ("http", "formats.json_file"),
    "file": ("file", "formats.xlsx"),
    "sql": ("sql",),
    "moysklad": ("moysklad",),
}


@signals.setup_logging.connect
def configure_logs(**_: Any) -> None:
    logs.configure()
    # These would add two lines for every tick.
    for chatty in ("celery.app.trace", "celery.worker.strategy", "celery.beat"):
        logging.getLogger(chatty).setLevel(logging.WARNING)


@signals.celeryd_after_setup.connect
def worker_starting(sender: str, **_: Any) -> None:
    own_queue = layout.worker_queue(sender)
    celery.amqp.queues.select_add(Queue(own_queue, routing_key=own_queue))
    settings = current()
    for source in settings.sources.values():
        for module in _READERS[source.kind]:
            import_module(f"app.sources.{module}")
    for channel in settings.channels.values():
        import_module(f"app.channels.{channel.kind}")
    with _outages_logged(), transaction() as db:
        heartbeats.started(db, "worker", sender)


@signals.worker_before_create_process.connect
def share_memory_with_children(**_: Any) -> None:
    connections.close_idle()
    gc.freeze()  # Or each child's collector would touch, and so copy, all that the parent holds.


@signals.worker_shutting_down.connect
def worker_asked_to_stop(sender: str, **_: Any) -> None:
    """It has not crashed, even if it is killed before its task ends."""
    # This is a signal handler, and may have interrupted a transaction.
    in_background(partial(_say_goodbye, sender))


@signals.worker_shutdown.connect
def worker_stopped(sender: Any, **_: Any) -> None:
    _say_goodbye(sender.hostname)


def _say_goodbye(worker: str) -> None:
    with _outages_logged(), transaction(5) as db:
        heartbeats.stopped(db, worker)


@celery.task(name="tasks.canary", base=Task, bind=True)
def canary(task: Task) -> None:
    """Proves that its worker takes messages and has a child to run them. A ping proves neither."""
    with transaction() as db:
        heartbeats.worked(db, "worker", str(task.request.hostname), pid=os.getppid())


class Upkeep(Repeating):
    """Runs in the parent, so that a dead beat does not look like a dead worker."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent, **options)
        self._settings = current()

    def start(self, parent: Any) -> None:
        self.repeat(parent, current().timers.probe.total_seconds(), self._keep_up)
        self._keep_up(parent)

    def _keep_up(self, consumer: Any) -> None:
        if (settings := current()) is not self._settings:
            for channel in settings.channels.keys() - self._settings.channels.keys():
                consumer.add_task_queue(layout.push_queue(channel))
            celery.tasks["tasks.push"].rate_limit = layout.rate_limit(settings)
            consumer.reset_rate_limits()
            self._settings = settings
        with _outages_logged():
            trigger.send("tasks.canary", queue=layout.worker_queue(consumer.hostname))


celery.steps["consumer"].add(Upkeep)


@contextmanager
def _outages_logged() -> Iterator[None]:
    try:
        yield
    except (DatabaseDown, trigger.BrokerDown) as error:
        log.warning("%s", error)
