"""Counts the child processes that tasks kill. Left alone, Celery would requeue them for ever."""

import logging
from typing import Any

from billiard.einfo import ExceptionInfo
from celery.exceptions import WorkerLostError
from celery.worker import request

from app.db import heartbeats
from app.db.engine import DatabaseDown, transaction
from app.errors import Problem
from app.net.gates import TRIES
from tasks import reports
from tasks.base import subject

log = logging.getLogger(__name__)


class KeepsDying(Problem):
    """A task has killed its process three times."""


class Request(request.Request):
    """Runs in the worker's parent process."""

    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> None:
        error = getattr(exc_info.exception, "exc", exc_info.exception)
        if isinstance(error, WorkerLostError):
            reports.report(self.name, self.id, self.args, self.kwargs, error)
        if isinstance(error, WorkerLostError) and self._count(error) >= TRIES:
            try:
                raise KeepsDying(f"The task has killed its process {TRIES} times: {error}")
            except KeepsDying:
                exc_info = ExceptionInfo()
        super().on_failure(exc_info, *args, **kwargs)

    def _count(self, error: WorkerLostError) -> int:
        try:
            with transaction() as db:
                return heartbeats.crashed(
                    db, self.hostname, str(error), self.name, subject(self.args)
                )
        except DatabaseDown as down:
            log.error("The crash could not be recorded: %s", down)
            return 0
