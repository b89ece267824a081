"""`python -m app.local.flower`: Flower, read-only, with the address and password of the config."""

import sys
from typing import Any

from celery import Celery
from flower.app import Flower
from flower.options import options
from flower.urls import settings as site

from app import logs
from app.errors import ConfigError, Problem
from app.redaction import redact
from app.settings.loading import current
from app.settings.service import Flower as FlowerSettings

_TASKS_KEPT = 1000  # Its default of 100,000 would grow to more memory than the workers use.


def serve(settings: FlowerSettings) -> None:
    options.address, options.port = settings.listen
    options.basic_auth = _logins(settings)
    options.read_only = True
    options.max_tasks = _TASKS_KEPT
    options.format_task = _redacted

    # Flower only looks on, so it is spared the memory of importing the tasks.
    celery = Celery()
    celery.config_from_object("celeryconfig")
    celery.conf.update(imports=(), include=())
    flower = Flower(capp=celery, options=options, **site)
    flower.start_http_server()
    flower.start()


def _logins(settings: FlowerSettings) -> list[str]:
    if not settings.password:
        return []
    if not (password := settings.password.get_secret_value()).isascii():
        raise ConfigError("Flower cannot check a `password` with letters beyond ASCII. Change it.")
    return [f"admin:{password}"]


def _redacted(task: Any) -> Any:
    for field in ("args", "kwargs", "result", "exception", "traceback"):
        if text := getattr(task, field):
            setattr(task, field, redact(str(text)))
    return task


if __name__ == "__main__":
    logs.configure("WARNING")
    try:
        serve(current().flower)
    except Problem as problem:
        sys.exit(redact(str(problem)))
