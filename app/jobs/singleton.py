"""Runs a job alone, under its Redis lock, and records how it went."""

import logging
from collections.abc import Callable
from datetime import timedelta

from app.db import dead_letters, jobs
from app.db.engine import DatabaseDown, Record, Transaction, transaction
from app.db.jobs import Job
from app.errors import Problem
from app.net.failures import Failure, TryAgain
from app.net.gates import GateClosed, GaveUp
from app.net.lock import singleton
from app.redaction import redact
from app.settings.model import Settings

log = logging.getLogger(__name__)

Work = Callable[[Settings, Record], None]
"""Takes the job's row as it stood when its turn began."""


class Superseded(Problem):
    """Another run or a change of config overtook this one, which so stores nothing."""


def run(settings: Settings, job: Job, work: Work, *, tick: bool) -> None:
    """A `tick` asks for a run; without one, the job runs only if it is due.

    Raises `TryAgain` for Celery to retry, and `GaveUp` or a bug to make a dead letter. Any other
    problem waits for a gate or a person, and is recorded on the job.
    """
    if tick:
        with transaction(prepare=True) as db:
            jobs.tick(db, job)
    with singleton("/".join(job), settings.timers.lock) as alone:
        if not alone:
            # A request stands, and makes the job due when this run ends.
            with transaction(prepare=True) as db:
                jobs.found_running(db, job, rest=settings.timers.lock / 3)
            return
        with transaction(prepare=True) as db:
            turn = jobs.start(db, job, rest=settings.timers.lock)
        if turn is not None:
            _take_turn(settings, job, work, turn)


def _take_turn(settings: Settings, job: Job, work: Work, turn: Record) -> None:
    try:
        work(settings, turn)
    except Superseded:
        with transaction(prepare=True) as db:
            jobs.run_again(db, job)
    except Exception as error:
        expected = isinstance(error, Problem)
        reason = redact(str(error) if expected else f"{type(error).__name__}: {error}")
        # What no gate slows down must slow itself, or it would be asked again every second.
        gated = isinstance(error, Failure | GateClosed | GaveUp | DatabaseDown)
        rest = settings.timers.retry if gated else settings.timers.gate_closed
        with transaction(prepare=True) as db:
            jobs.finish(db, turn, error=reason, rest=rest)
        if not expected or isinstance(error, TryAgain | GaveUp | DatabaseDown):
            raise
        if reason != turn.error:
            log.warning("%s", reason)
    else:
        with transaction(prepare=True) as db:
            jobs.finish(db, turn, error=None, rest=timedelta())
            dead_letters.close(db, job.task, job.name)


def require_fence(db: Transaction, turn: Record) -> None:
    """Call with the locks held that order what is about to be stored."""
    if not jobs.holds_fence(db, turn):
        raise Superseded
