"""The result backend. Results serve chords alone, and no task ever waits for one."""

from typing import Any

from celery import current_task
from celery.backends.redis import RedisBackend


class Backend(RedisBackend):
    def add_pending_result(self, result: Any, *args: Any, **kwargs: Any) -> Any:
        """Else a child would keep, and listen for, the result of each subtask that it sends."""
        return result if current_task else super().add_pending_result(result, *args, **kwargs)
