"""The reads of a channel: its orders, its catalogue, and what it shows."""

from app.celery import celery
from app.db.jobs import Job
from app.jobs.catalogue import refresh
from app.jobs.orders import poll
from app.jobs.read_back import read_back as compare
from tasks.base import Task
from tasks.sync import run_job


@celery.task(name="tasks.orders", base=Task)
def orders(channel: str, tick: bool = True) -> None:
    run_job(Job("orders", channel), poll, tick=tick)


@celery.task(name="tasks.catalogue", base=Task)
def catalogue(channel: str, tick: bool = True) -> None:
    run_job(Job("catalogue", channel), refresh, tick=tick)


@celery.task(name="tasks.read_back", base=Task)
def read_back(channel: str, tick: bool = True) -> None:
    run_job(Job("read_back", channel), compare, tick=tick)
