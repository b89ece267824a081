"""Adds children to a worker while slow tasks hold all the others, and lets them go afterwards.

A channel that hangs can hold six children, and each costs 30 MB, so none is kept for that case.
Celery's autoscaler would add one for every burst, and prefetch for all that it might add.
"""

import time
from contextlib import suppress
from typing import Any

from celery.worker import state
from redis import RedisError

from app.celery import celery
from app.jobs import layout
from app.net.lock import redis
from app.settings.loading import current
from tasks.steps import Repeating

_LOOK_EVERY_SECONDS = 0.25
_SLOW_SECONDS = 0.5
_MOST_SPARES = 6


class Spares(Repeating):
    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent, **options)
        self._most = 0 if current().workers.concurrency else _MOST_SPARES
        self._spares = 0
        self._needed_at = 0.0

    def start(self, parent: Any) -> None:
        self.repeat(parent, _LOOK_EVERY_SECONDS, self._look)

    def _look(self, consumer: Any) -> None:
        slow = sum(time.time() - each.time_start > _SLOW_SECONDS for each in state.active_requests)
        left = consumer.pool.num_processes - slow
        if left <= 1:
            self._needed_at = time.monotonic()
        if left <= 0 and self._spares < self._most and _is_work_waiting(slow):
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


def _is_work_waiting(running: int) -> bool:
    """On this worker, or for any. Catalogues and read-backs can wait their turn."""
    if len(state.reserved_requests) > running:
        return True
    queues = set(layout.queues(current())) - {layout.READS_QUEUE}
    with suppress(RedisError):
        return bool(redis().exists(*queues))
    return False


celery.steps["consumer"].add(Spares)
