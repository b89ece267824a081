"""Tries the ways in which a failure is heard of."""

from app.alerts.destinations import Destination
from app.channels.protocol import Finding
from app.errors import Problem
from app.net import http
from app.net.failures import Failure
from app.settings.timers import Timers

_TESTS = {
    "en": "This is a test from stocksync. Its alerts will come here.",
    "ru": "Это проверка связи от stocksync. Сюда будут приходить его оповещения.",
}


def try_destination(destination: Destination, language: str) -> Finding:
    destination.send(_TESTS[language], sound=False)
    return Finding("ok", f"A test message went to {destination.name}.")


def try_dead_man(url: str, timers: Timers) -> Finding:
    try:
        status = http.request("GET", url, timers=timers).status
    except Failure as failure:
        raise Problem(f"The dead-man URL cannot be reached: {failure}") from None
    if not 200 <= status < 300:
        raise Problem(f"The dead-man URL answered HTTP {status}. Copy it again from its service.")
    return Finding("ok", "The dead-man URL took a ping.")
