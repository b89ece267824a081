"""The reads of a channel: its orders, its catalogue, and what it shows."""

from app.celery import celery
from app.db.jobs import Job
from tasks.base import Task
from tasks.sync import run_job


@celery.task(name="tasks.orders", base=Task)
def orders(channel: str, tick: bool = True) -> None:
    run_job(Job("orders", channel), tick=tick)


@celery.task(name="tasks.catalogue", base=Task)
def catalogue(channel: str, tick: bool = True) -> None:
    run_job(Job("catalogue", channel), tick=tick)


@celery.task(name="tasks.read_back", base=Task)
def read_back(channel: str, tick: bool = True) -> None:
    run_job(Job("read_back", channel), tick=tick)
