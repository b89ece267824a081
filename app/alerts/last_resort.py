"""An alarm for when the outbox itself is out of reach. It lives in memory."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from app.alerts import destinations
from app.alerts.destinations import Destination
from app.alerts.wording import _, speaking
from app.net.background import in_background
from app.net.failures import Failure, SlowDown, TryAgain
from app.settings.model import Settings

log = logging.getLogger(__name__)

_DAY_SECONDS = 86400


@dataclass
class _Line:
    sending: Future[None] | None = None
    next_at: float = 0
    sent: int = 0
    failures: int = 0
    unanswered: bool = False


class LastResort:
    """For one outage."""

    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}

    def sound(self, settings: Settings, text: str) -> None:
        """Call at every check; it returns at once. Each destination hears once, then reminders."""
        for destination in destinations.configured(settings.alerts, settings.timers):
            line = self._lines.setdefault(destination.version, _Line())
            if time.monotonic() >= line.next_at and (not line.sending or line.sending.done()):
                line.sending = in_background(partial(_send, settings, destination, line, text))


def _send(settings: Settings, destination: Destination, line: _Line, text: str) -> None:
    try:
        with speaking(settings.language):
            if line.failures:
                destination.knock()
            mark = _("Repeat of an alarm that may have arrived.") + "\n" if line.unanswered else ""
            destination.send(mark + text)
    except Failure as failure:
        log.warning("An alarm was not delivered: %s", failure)
        line.unanswered |= isinstance(failure, TryAgain) and failure.maybe_applied
        wait = settings.timers.gate_closed.total_seconds() * min(line.failures, 6)
        if isinstance(failure, SlowDown):
            wait = failure.wait_seconds
        line.failures += 1
    else:
        wait = min(settings.health.remind_after.total_seconds() * 2**line.sent, _DAY_SECONDS)
        line.sent, line.failures, line.unanswered = line.sent + 1, 0, False
    line.next_at = time.monotonic() + wait
