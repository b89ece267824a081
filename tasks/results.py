"""The result backend. Results serve chords alone, and no task ever waits for one."""

from typing import Any

from celery._state import task_join_will_block
from celery.backends.redis import RedisBackend


class Backend(RedisBackend):
    def add_pending_result(self, result: Any, *args: Any, **kwargs: Any) -> Any:
        """Else a child would keep, and listen for, the result of each subtask that it sends."""
        if task_join_will_block():
            return result
        return super().add_pending_result(result, *args, **kwargs)
