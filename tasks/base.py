"""What every task has in common."""

import faulthandler
import logging
import random
import sys
import traceback
from typing import Any

import celery
from celery.exceptions import ChordError
from redis import RedisError

from app import logs
from app.db.engine import DatabaseDown
from app.net.failures import TryAgain
from app.net.gates import TRIES
from app.redaction import redact
from app.settings.loading import current
from app.trigger import BrokerDown

log = logging.getLogger(__name__)


class Task(celery.Task):  # type: ignore[type-arg]
    Request = "tasks.crashes:Request"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Time limits are kept by the parent, which a silent Redis can block. This needs nobody.
        limit = self.time_limit or self.app.conf.task_time_limit
        faulthandler.dump_traceback_later(limit + 2, exit=True, file=sys.__stderr__ or 2)
        try:
            with logs.context(**describe(self.name, args, kwargs)):
                return self._attempt(*args, **kwargs)
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _attempt(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.run(*args, **kwargs)
        except TryAgain as error:
            # The gate counts the tries, since a retry may claim other listings.
            countdown = _backoff_seconds(
                current().timers.retry.total_seconds(), self.request.retries
            )
            raise self.retry(exc=error, countdown=countdown, max_retries=TRIES) from None
        except (DatabaseDown, BrokerDown) as error:
            # The watchdog tells of it, and the work is still on record when the server is back.
            log.warning("%s", error)
            return None
        except Exception as error:
            # Celery would hand its text and trace to Redis and Flower as they are.
            if redact(trace := traceback.format_exc()) == trace:
                raise
            masked = RuntimeError(redact(f"{type(error).__name__}: {error}"))
            raise masked.with_traceback(error.__traceback__) from None


def _backoff_seconds(first_seconds: float, retries: int) -> float:
    return first_seconds * (1 << retries) * random.uniform(0.75, 1.25)


def is_own_failure(error: BaseException) -> bool:
    """Not a chord's echo of its subtask's, nor an outage of Redis as the result was stored."""
    return not isinstance(error, ChordError | RedisError)


def describe(task: str, args: Any, kwargs: Any) -> dict[str, Any]:
    """The step, source or channel, and run that a message is about."""
    step = task.removeprefix("tasks.")
    return {
        "step": step,
        "source" if step == "sync" else "channel": subject(args) or None,
        "run": (kwargs or {}).get("run"),
    }


def subject(args: Any) -> str:
    return str(args[0]) if args else ""
