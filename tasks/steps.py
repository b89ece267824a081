"""What a worker's parent process does at intervals, for as long as it consumes."""

from typing import Any

from celery import bootsteps


class Repeating(bootsteps.StartStopStep):
    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def repeat(self, consumer: Any, seconds: float, action: Any) -> None:
        """Call it from `start`. `action` takes the consumer."""
        self._timer = consumer.timer.call_repeatedly(seconds, action, (consumer,))

    def stop(self, parent: Any) -> None:
        if self._timer is not None:
            self._timer.cancel()
