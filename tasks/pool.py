"""Adds children to a worker while slow tasks hold its usual ones, and lets them go afterwards.

A channel that hangs can hold six children, and each costs 30 MB, so none is kept for that case.
Celery's autoscaler would add one for every burst, and prefetch for all that it might add.
"""

import time
from typing import Any

from celery import bootsteps
from celery.worker import state

from app.celery import celery
from app.settings.loading import current

_LOOK_EVERY_SECONDS = 0.25
_SLOW_SECONDS = 0.5
_FEWEST_FOR_QUICK_TASKS = 2
_MOST_SPARES = 6


class Spares(bootsteps.StartStopStep):
    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent, **options)
        self._most = 0 if current().workers.concurrency else _MOST_SPARES
        self._spares = 0
        self._needed_at = 0.0
        self._timer: Any = None

    def start(self, parent: Any) -> None:
        self._timer = parent.timer.call_repeatedly(_LOOK_EVERY_SECONDS, self._look, (parent,))

    def stop(self, parent: Any) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _look(self, consumer: Any) -> None:
        children, running = consumer.pool.num_processes, list(state.active_requests)
        slow = sum(time.time() - request.time_start > _SLOW_SECONDS for request in running)
        if children - slow <= _FEWEST_FOR_QUICK_TASKS:
            self._needed_at = time.monotonic()
        if len(running) >= children and children - slow < _FEWEST_FOR_QUICK_TASKS:
            if self._spares < self._most:
                consumer.pool.grow(1)
                consumer.pool.maintain_pool()
                self._count(consumer, 1)
        # With any task on hand, the child that is let go might be about to start it.
        elif self._spares and self._is_calm() and not state.reserved_requests:
            consumer.pool.shrink(1)
            self._count(consumer, -1)

    def _is_calm(self) -> bool:
        return time.monotonic() - self._needed_at > current().timers.probe.total_seconds()

    def _count(self, consumer: Any, change: int) -> None:
        self._spares += change
        self._needed_at = time.monotonic()
        consumer._update_prefetch_count(change)


celery.steps["consumer"].add(Spares)
