"""Tells Sentry of each task that fails for good, and of each child that is lost."""

from collections import deque
from typing import Any

from celery import signals

from app.alerts import sentry
from tasks.base import describe, is_own_failure

# Celery signals a hard time limit twice, and a task's last crash is a failure as well.
_reported: deque[str] = deque(maxlen=100)


def report(task: str, task_id: str, args: Any, kwargs: Any, error: BaseException) -> None:
    if task_id not in _reported:
        _reported.append(task_id)
        sentry.report_error(error, describe(task, args, kwargs))


@signals.task_failure.connect
def task_failed(
    sender: Any, task_id: str, exception: BaseException, args: Any, kwargs: Any, **_: Any
) -> None:
    if is_own_failure(exception):
        report(sender.name, task_id, args, kwargs, exception)


@signals.worker_process_shutdown.connect
@signals.worker_shutdown.connect
def process_ending(**_: Any) -> None:
    if _reported:
        sentry.flush()
