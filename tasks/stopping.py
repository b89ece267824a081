"""A worker that was asked to stop has not crashed, even if it is killed before its task ends."""

from typing import Any

from celery import signals

from app.db import heartbeats
from app.db.engine import transaction
from app.net.background import in_background


@signals.worker_shutting_down.connect
def asked_to_stop(sender: str, **_: Any) -> None:
    def record() -> None:
        with transaction() as db:
            heartbeats.stopped(db, sender)

    in_background(record)  # This is a signal handler, and may have interrupted a transaction.
