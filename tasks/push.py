"""The chord: subtasks that each send one batch, and `finish`, which dispatches the next."""

from collections.abc import Collection

from celery import chord

from app import trigger
from app.celery import celery
from app.db import jobs, runs
from app.db.engine import transaction
from app.jobs import layout
from app.jobs import push as pushing
from app.jobs.dispatch import Release, top_up
from app.settings.loading import current
from app.settings.model import Settings
from app.stock import configuration
from tasks.base import Task


@celery.task(name="tasks.push", base=Task)
def push(channel: str, run: int | None = None) -> int:
    """Send the channel's most urgent listings, whichever they are by now."""
    settings = current()
    if channel not in settings.channels:
        return 0
    configuration.apply_if_edited(settings)
    return pushing.push(settings, channel, run)


@celery.task(name="tasks.finish", base=Task)
def finish(channel: str, run: int, error: str | None = None) -> None:
    with transaction(prepare=True) as db:
        runs.end(db, run, error=error)
    settings = current()
    advance(settings, settings.channels.keys() & {channel})


@celery.task(name="tasks.dispatch", base=Task)
def dispatch() -> None:
    """Beat's tick, for what time alone makes due: the end of a cooldown, a lease or a closing."""
    settings = current()
    configuration.apply(settings)
    advance(settings, settings.channels)


def advance(settings: Settings, channels: Collection[str]) -> None:
    """Send whatever can be done now."""
    for release in top_up(settings, channels):
        _send_chord(release)
    with transaction(prepare=True) as db:
        due = jobs.due(db)
    for job in due:
        trigger.send(job.task, job.name, tick=False)


def _send_chord(release: Release) -> None:
    run, channel, countdowns = release
    subtask = push.si(channel, run=run).set(queue=layout.push_queue(channel))
    subtasks = [subtask.clone(countdown=wait) for wait in countdowns]
    body = finish.si(channel, run=run)
    body.link_error(finish.si(channel, run=run, error="a subtask failed"))
    with trigger.broker_errors():
        chord(subtasks, body).apply_async()
