"""The probe: sweeps overdue work."""

from app.celery import celery
from app.jobs.sweep import sweep
from app.settings.loading import current
from tasks.base import Task


@celery.task(name="tasks.probe", base=Task)
def probe() -> None:
    sweep(current())
