"""The singleton sync that beat fires, and the way that every singleton job is run."""

import gc

from app import trigger
from app.celery import celery
from app.db.jobs import Job
from app.jobs import singleton
from app.jobs.work import WORK
from app.settings.loading import current
from app.stock import configuration
from tasks.base import Task
from tasks.push import advance


@celery.task(name="tasks.sync", base=Task)
def sync(source: str | None = None, tick: bool = True) -> None:
    """Read a source, or each of them, and fan out into chords of what has changed."""
    if source is not None:
        run_job(Job("sync", source), tick=tick)
        return
    for name in current().sources:
        trigger.send("tasks.sync", name)


def run_job(job: Job, *, tick: bool) -> None:
    settings = current()
    configuration.apply(settings)
    try:
        with trigger.broker_errors():  # Its lock is in Redis.
            singleton.run(settings, job, WORK[job.kind], tick=tick)
    finally:
        advance(settings, settings.channels)
        gc.collect()  # A few stray objects of a large read would keep megabytes from the system.
