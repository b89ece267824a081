"""Tries the ways in which a failure is heard of."""

from app.alerts import dead_man
from app.alerts.destinations import Destination
from app.alerts.wording import _, speaking
from app.channels.protocol import Finding
from app.settings.timers import Timers


def try_destination(destination: Destination, language: str) -> Finding:
    with speaking(language):
        text = _("This is a test from stocksync. Its alerts will come here.")
        destination.send(text, sound=False)
    return Finding("ok", f"A test message went to {destination.name}.")


def try_dead_man(url: str, timers: Timers) -> Finding:
    dead_man.ping(url, timers)
    return Finding("ok", "The dead-man URL took a ping.")
