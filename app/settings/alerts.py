"""`[alerts]` and `[health]`: what counts as a problem, and who is told."""

import re
from datetime import time
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr

from app.redaction import protect
from app.settings.values import (
    Duration,
    Interval,
    Proxy,
    Secret,
    Section,
    Text,
    Url,
    parse_time_of_day,
    protect_if_secret,
    protect_url,
    span,
)


def _bot_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"\d+:[\w-]+", token.get_secret_value(), re.ASCII):
        raise ValueError("is not a bot token; @BotFather gives one like 123456789:AAE...")
    protect(token.get_secret_value().partition(":")[2])
    return token


def _chat(chat_id: str) -> str:
    if not re.fullmatch(r"-?\d+|@\w+", chat_id, re.ASCII):
        raise ValueError('is a number like "-1001234567890", or "@name" for a public channel')
    return chat_id


def _ping_url(url: str) -> str:
    """Whoever knows its path can ping it."""
    protect(url)
    protect_if_secret("", urlsplit(url).path.rstrip("/").rpartition("/")[2])
    return url


def _destination(url: SecretStr) -> SecretStr:
    """Each service puts its key in another part of the address."""
    text = url.get_secret_value()
    if not re.match(r"\w+://.", text):
        raise ValueError('must be an Apprise URL, like "mailtos://user:password@example.com"')
    try:
        protect_url(text)
    except ValueError:
        raise ValueError("is not a valid URL; in a password, write [ as %5B and ] as %5D") from None
    for part in re.split(r"[/:@?&=]", text):
        protect_if_secret("", unquote(part))
    return url


def _digest_time(value: object) -> object:
    if value is False or isinstance(value, time):
        return value
    if at := parse_time_of_day(str(value)):
        return at
    raise ValueError('is a time of day like "09:00", or false for no digest')


class Telegram(Section):
    token: Annotated[Secret, AfterValidator(_bot_token)]
    """The bot's token, from @BotFather."""
    chat_id: Annotated[Text, AfterValidator(_chat)]
    """The chat to write to; `stocksync init` finds it."""
    thread_id: PositiveInt | None = None
    """The topic, in a group that has topics."""
    base_url: Url = "https://api.telegram.org"
    """The API's address. A relay named here sees the token."""
    proxy: Proxy | None = None
    """An HTTP or SOCKS proxy, for Telegram alone."""


class Alerts(Section):
    telegram: Telegram | None = None
    """A Telegram chat that alerts go to."""
    urls: list[Annotated[Secret, AfterValidator(_destination)]] = Field(default_factory=list)
    """Further destinations, as Apprise URLs: e-mail and other messengers."""
    dead_man_url: Annotated[Url, AfterValidator(_ping_url)] | None = None
    """Is requested for as long as syncing works, so that its silence raises an outside alarm."""
    digest_at: Annotated[time | Literal[False], BeforeValidator(_digest_time)] = time(9)
    """When the daily digest is posted, in `timezone`; `false` for none."""
    messages_per_minute: PositiveFloat = 20
    """The limit on messages to one destination."""

    def gaps(self) -> list[str]:
        """The ways in which a failure could go unheard, as sentences."""
        gaps = []
        if not self.telegram and not self.urls:
            gaps.append(
                "No alert destination is set, so nobody will be told when syncing fails. "
                "Add [alerts.telegram], or `urls` under [alerts]."
            )
        if not self.dead_man_url:
            gaps.append(
                "No dead-man URL is set, so nobody will be told if this machine goes down. "
                "Add `dead_man_url` under [alerts]."
            )
        return gaps


class Health(Section):
    silence: Interval = span("45s")
    """A worker, beat or the watchdog that has done no work for this long is stalled."""
    slow_start: Interval = span("2m")
    """How long a program may take over its start before it is killed."""
    forget_after: Interval = span("1d")
    """A worker or watchdog that has been silent for this long is taken to be gone for good."""
    unreachable_for: Duration = span("10s")
    """How long PostgreSQL or Redis may be unreachable before the alarm."""
    failing_for: Duration = span("15s")
    """How long a source or a channel may fail before the alarm, unless its gate closes sooner."""
    missed_syncs: PositiveInt = 3
    """How many intervals may pass without a read of a source, or of a channel's orders."""
    slow_task: Interval = span("60s")
    """A read that takes longer is reported, unless that source's reads have lately been as long."""
    waiting_syncs: PositiveInt = 5
    """The most messages in the sync queue; at least two for each source and channel."""
    queue_length: PositiveInt = 500
    """The most messages in any other queue."""
    queue_age: Interval = span("2m")
    """The longest that a message may stand first in its queue."""
    sell_out_waiting: Interval = span("2m")
    """The longest that a sell-out may wait past its cooldown, unless it is queued behind others."""
    change_waiting: Interval = span("15m")
    """The longest that other changes may wait while the channel confirms nothing."""
    key_expiry: Interval = span("14d")
    """How long before a key expires the warnings start."""
    remember_for: Interval = span("10m")
    """How long a 429 or a crash stays in view, so that a run of them is one message."""
    clear_after: Duration = span("30s")
    """How long a problem must stay away to be closed; longer for one that keeps coming back."""
    remind_after: Interval = span("1h")
    """The wait for the first reminder of an open problem. It doubles, up to a day."""
    ping_every: Interval = span("1m")
    """How often the dead-man URL and Sentry hear that syncing works."""
    sample_every: Interval = span("1m")
    """How often queue length and backlog are noted for the page's charts."""
