"""Fills the dead-letter table."""

import logging
from typing import Any

from celery import signals

from app.db import dead_letters
from app.db.engine import DatabaseDown, transaction
from app.errors import Problem
from tasks.base import is_own_failure, subject

log = logging.getLogger(__name__)


@signals.task_failure.connect
def task_failed(
    sender: Any, task_id: str, exception: BaseException, args: Any, einfo: Any, **_: Any
) -> None:
    if is_own_failure(exception):
        _bury(sender.name, subject(args), task_id, exception, trace=str(einfo))


@signals.task_unknown.connect
def task_unknown(name: str, id: str, **_: Any) -> None:
    _bury(str(name), "", str(id), Problem(f"No task is called {name}"), trace="")


def _bury(task: str, about: str, task_id: str, error: BaseException, trace: str) -> None:
    try:
        with transaction() as db:
            dead_letters.record(
                db, task=task, subject=about, task_id=task_id, error=error, trace=trace
            )
    except DatabaseDown as down:
        log.error("No dead letter could be written for %s: %s", task, down)
