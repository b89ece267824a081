"""Delivers the outbox from a thread for each destination: one that hangs holds up nobody."""

import logging
from collections.abc import Collection
from concurrent import futures
from concurrent.futures import Future
from functools import partial

from app.alerts import destinations, outbox
from app.alerts.destinations import Destination
from app.db.engine import DatabaseDown, transaction
from app.net.background import in_background
from app.settings.model import Settings

log = logging.getLogger(__name__)

_on_their_way: dict[str, Future[None]] = {}


def set_off(settings: Settings, names: Collection[str]) -> list[Future[None]]:
    """For these destinations. Returns at once."""
    wanted = [
        d for d in destinations.configured(settings.alerts, settings.timers) if d.name in names
    ]
    for destination in wanted:
        if destination.name not in _on_their_way or _on_their_way[destination.name].done():
            _on_their_way[destination.name] = in_background(partial(_drain, settings, destination))
    return [_on_their_way[destination.name] for destination in wanted]


def deliver(settings: Settings) -> None:
    """For a command that is about to end: waits for as long as a call's lease, at most."""
    with transaction() as db:
        names = outbox.awaiting(db)
    futures.wait(set_off(settings, names), settings.timers.lease.total_seconds())


def _drain(settings: Settings, destination: Destination) -> None:
    try:
        outbox.drain(settings, destination)
    except DatabaseDown as error:
        log.warning("%s", error)
    except Exception:
        log.exception("Alerts could not be sent to %s", destination.name)
