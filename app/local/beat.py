"""`python -m app.local.beat`: `celery beat`, less the memory of the tasks and of Celery's CLI."""

from celery import signals

from app import logs
from app.celery import celery

if __name__ == "__main__":
    signals.setup_logging.connect(lambda **_: logs.configure("WARNING"), weak=False)
    celery.conf.update(imports=(), include=())
    celery.Beat(quiet=True).run()
