"""Reading a marketplace's replies, and wording its errors."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec

from app.channels.outcomes import ItemRefused, Outcome, Postponed, Suspected, WarehouseRefused
from app.net.failures import AccountRefused, Failure, SlowDown, TryAgain
from app.net.http import Reply
from app.redaction import redact

T = TypeVar("T")

Moment = Annotated[datetime, msgspec.Meta(tz=True)]

_LONGEST_QUOTE = 300


class Rejected(AccountRefused):
    """The request was refused, not the key. A write turns this into outcomes."""

    def __init__(self, reason: str, reply: Reply, said: str, *, cost: int = 1) -> None:
        super().__init__(reason, cost=cost)
        self.reply = reply
        self.said = said


def decode(title: str, reply: Reply, shape: type[T]) -> T:
    """The body of a success. Any other shape is a failure, lest it pass for an empty page."""
    try:
        return msgspec.json.decode(reply.body, type=shape)
    except msgspec.ValidationError as error:
        fault = f"JSON of an unexpected shape ({error})"
    except (ValueError, RecursionError):
        fault = "something that is not JSON"
    raise TryAgain(
        f"{title} answered HTTP {reply.status} with {fault}. If this lasts, check base_url."
    )


def decode_error(reply: Reply, shape: type[T]) -> T | None:
    """The body of an error, or None: a proxy on the way answers in its own words."""
    try:
        return msgspec.json.decode(reply.body, type=shape)
    except (ValueError, RecursionError):
        return None


def quote(*parts: str | None) -> str:
    """The marketplace's words, fit to store and show: one short line with no secret in it."""
    text = redact(": ".join(dict.fromkeys(part for part in parts if part)))
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def slow_down(title: str, said: str, wait_seconds: float) -> SlowDown:
    return SlowDown(
        f"{title} asked to slow down ({said}). "
        "If another program uses this account, lower requests_per_minute.",
        wait_seconds=wait_seconds,
    )


def unknown_warehouse(title: str, id: int, said: str) -> WarehouseRefused:
    return WarehouseRefused(
        f"{title} does not know warehouse {id}, or it is not active ({said}). "
        "Check its id against the list that `stocksync check` prints."
    )


def other_failure(title: str, reply: Reply, said: str, *, cost: int = 1) -> Failure:
    """For a status to which the marketplace gives no meaning of its own."""
    if reply.status >= 500 or reply.status in (408, 409) or reply.status < 300:
        return TryAgain(f"{title} failed to answer ({said}).", cost=cost)
    return Rejected(
        f"{title} refused the request ({said}). Check base_url and the warehouse ids; "
        "if they are right, its API may have changed and stocksync needs an update.",
        reply,
        said,
        cost=cost,
    )


def blame(count: int, named: Mapping[int, str], said: str) -> Sequence[Outcome]:
    """For a request refused whole. `named` gives the reason for each bad figure, by position."""
    if not named:
        return [Suspected(said)] * count
    return [ItemRefused(named[at]) if at in named else Postponed(0) for at in range(count)]
