"""Sends Flower its events in batches. One by one, they would be three messages for each task."""

from typing import Any

from celery import bootsteps
from kombu.common import ignore_errors

from app.celery import celery

_GATHER_SECONDS = 0.5


class Batching(bootsteps.StartStopStep):
    requires = ("celery.worker.consumer.events:Events",)

    def start(self, parent: Any) -> None:
        dispatcher, planned = parent.event_dispatcher, False

        def send() -> None:
            nonlocal planned
            planned = False
            dispatcher.flush()

        def send_soon() -> None:
            nonlocal planned
            if not planned:
                planned = True
                parent.timer.call_after(_GATHER_SECONDS, send)

        dispatcher.on_send_buffered = send_soon

    def shutdown(self, parent: Any) -> None:
        if parent.event_dispatcher:
            ignore_errors(parent, parent.event_dispatcher.flush)


celery.steps["consumer"].add(Batching)
