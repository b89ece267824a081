"""`python -m app.local.flower`: Flower, read-only, with the address and password of the config."""

import asyncio
import logging
import sys
import threading
import time
from typing import Any

from celery import Celery
from flower.app import Flower
from flower.options import options
from flower.urls import settings as site

from app import logs
from app.errors import Problem
from app.redaction import redact
from app.settings.loading import current
from app.settings.service import Flower as FlowerSettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5
_TASKS_KEPT = 500  # Its default of 100,000 would grow to more memory than the workers use.


def serve_beside(settings: FlowerSettings) -> None:
    """In a thread of this process, which saves the 40 MB of another."""

    def keep_up() -> None:
        asyncio.set_event_loop(asyncio.new_event_loop())
        while True:
            try:
                serve(settings)
            except Exception as error:  # Its port may be taken for a while.
                log.error("Flower cannot run: %s", error)
            time.sleep(_RETRY_SECONDS)

    threading.Thread(target=keep_up, name="flower", daemon=True).start()


def serve(settings: FlowerSettings) -> None:
    options.address, options.port = settings.listen
    password = settings.password
    options.basic_auth = [f"admin:{password.get_secret_value()}"] if password else []
    options.read_only = True
    options.enable_events = False  # Workers send them unasked, and it would ask every 5 s.
    options.max_tasks = _TASKS_KEPT
    options.format_task = _redacted

    # Flower only looks on, so it is spared the memory of importing the tasks.
    celery = Celery(set_as_current=False)
    celery.config_from_object("celeryconfig")
    celery.conf.update(imports=(), include=())
    flower = Flower(capp=celery, options=options, **site)
    flower.start_http_server()
    flower.start()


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
