"""The places that alerts go to, each behind the same two calls."""

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from typing import Protocol

from app.alerts import telegram
from app.alerts.wording import shortened
from app.net.failures import AccountRefused, TryAgain
from app.redaction import redact
from app.settings.alerts import Alerts, Telegram
from app.settings.timers import Timers


class Destination(Protocol):
    @property
    def name(self) -> str:
        """Holds no secret, and outlasts a change of key where that can be told."""

    @property
    def version(self) -> str:
        """Changes with any of its settings."""

    def send(self, text: str, *, sound: bool = True) -> None:
        """At once, past the outbox, and within `timers.call`. Raises a `Failure`."""

    def knock(self) -> None:
        """Raises a `Failure` if it can tell, without sending, that a message would not arrive."""


def configured(alerts: Alerts, timers: Timers) -> list[Destination]:
    found: list[Destination] = [_TelegramChat(alerts.telegram, timers)] if alerts.telegram else []
    schemes: list[str] = []
    for url in (each.get_secret_value() for each in alerts.urls):
        schemes.append(scheme := url.partition(":")[0].lower())
        number = schemes.count(scheme)
        found.append(_AppriseUrl(scheme if number == 1 else f"{scheme}-{number}", url, timers))
    return found


@dataclass(frozen=True, repr=False)
class _TelegramChat:
    config: Telegram
    timers: Timers
    name: str = "telegram"

    @property
    def version(self) -> str:
        return _digest(f"{self.config} {self.config.token.get_secret_value()}")

    def send(self, text: str, *, sound: bool = True) -> None:
        telegram.send(self.config, self.timers, text, sound=sound)

    def knock(self) -> None:
        telegram.check_token(self.config, self.timers)


@dataclass(frozen=True, repr=False)
class _AppriseUrl:
    name: str
    url: str
    timers: Timers

    @property
    def version(self) -> str:
        return _digest(self.url)

    def send(self, text: str, *, sound: bool = True) -> None:
        """In a process of its own, which a deadline can end and which takes its memory with it."""
        seconds = self.timers.call.total_seconds()
        order = {
            "url": self.url,
            "text": text,
            "sound": sound,
            "connect_seconds": self.timers.connect.total_seconds(),
            "silence_seconds": self.timers.silence.total_seconds(),
        }
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "app.alerts.apprise_call"],
                input=json.dumps(order),
                capture_output=True,
                text=True,
                timeout=seconds,
            )
            outcome, said = json.loads(done.stdout)
        except subprocess.TimeoutExpired:
            raise TryAgain(f"{self.name}: no answer within {seconds:g} s") from None
        except ValueError:
            raise TryAgain(f"{self.name}: Apprise ended with status {done.returncode}") from None
        reason = f"{self.name}: {shortened(redact(said)) or 'the message was not taken'}"
        if outcome == "invalid":
            raise AccountRefused(f"{reason} Mend its address in `urls` under [alerts].")
        if outcome != "sent":
            raise TryAgain(reason, maybe_applied=outcome == "unanswered")

    def knock(self) -> None:
        """Apprise has no way to ask."""


def _digest(settings: str) -> str:
    return hashlib.sha256(settings.encode()).hexdigest()[:8]
