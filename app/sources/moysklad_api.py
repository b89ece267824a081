"""Calls to MoySklad's JSON API 1.2, paced under its limit."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from app.errors import Problem
from app.net.failures import AccountRefused, SlowDown, TryAgain
from app.net.gates import SHARE_OF_LIMIT
from app.net.http import Reply
from app.settings.sources import MoySkladSource
from app.settings.timers import Timers
from app.sources import web
from app.sources.read import LoginRefused, Unreadable

T = TypeVar("T")

_WINDOW_SECONDS = 3
_MAX_BYTES = 128 * 2**20
_REPORT_TOO_LARGE = 13005


class ReportTooLarge(Unreadable):
    """MoySklad will give this report only in parts."""


class _Size(msgspec.Struct):
    size: int


class _Page(msgspec.Struct, Generic[T]):
    meta: _Size
    rows: list[T]


class _Error(msgspec.Struct):
    error: str = ""
    code: int = 0


class _Errors(msgspec.Struct):
    errors: list[_Error]


@dataclass(frozen=True)
class Api:
    config: MoySkladSource
    timers: Timers

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        config = self.config
        url = f"{config.base_url.rstrip('/')}/{path}?{urlencode(query, quote_via=quote, safe=',')}"
        headers = {}
        if path == "entity/assortment":
            headers["X-Lognex-Remap-Beta-Feature"] = "assortmentWithoutStock"
        reply = web.ask(
            "GET", url, config, headers, self.timers, config.timeout, max_bytes=_MAX_BYTES
        )
        if reply.status == 429:
            raise SlowDown(
                "MoySklad answered HTTP 429: too many requests.",
                wait_seconds=_seconds(reply, "X-Lognex-Retry-After"),
            )
        self._pause(reply)
        if reply.status != 200:
            raise _refusal(reply, url)
        try:
            return msgspec.json.decode(reply.body, type=shape)
        except msgspec.ValidationError as error:
            raise Unreadable(f"MoySklad's {path} has an unexpected shape: {error}.") from None
        except ValueError:
            raise TryAgain("MoySklad answered with something that is not JSON.") from None

    def rows(self, path: str, shape: type[T], *, limit: int = 1000, **query: str) -> Iterator[T]:
        """Every row of a list. By offset, so that the token goes to no address from a reply."""
        offset, size = 0, None
        while size is None or offset < size:
            page = self.get(path, _Page[shape], limit=limit, offset=offset, **query)  # type: ignore[valid-type]
            shrunk = size is not None and page.meta.size < size
            if shrunk or (not page.rows and offset < page.meta.size):
                raise TryAgain(f"MoySklad's {path} moved while its pages were being read.")
            yield from page.rows
            offset, size = offset + len(page.rows), page.meta.size

    def _pause(self, reply: Reply) -> None:
        """After a call, not before: the next read finds room whichever process runs it."""
        seconds = 60 / (self.config.requests_per_minute * SHARE_OF_LIMIT)
        if reply.headers.get("X-RateLimit-Remaining") == "0":  # Others share this user's limit.
            reset = _seconds(reply, "X-Lognex-Reset") or _WINDOW_SECONDS
            seconds = max(seconds, min(reset, _WINDOW_SECONDS))
        time.sleep(seconds)


def _seconds(reply: Reply, header: str) -> float:
    milliseconds = reply.headers.get(header, "")
    return int(milliseconds) / 1000 if milliseconds.isdecimal() else 0


def _refusal(reply: Reply, url: str) -> Problem:
    try:
        error = msgspec.json.decode(reply.body, type=_Errors).errors[0]
    except (ValueError, IndexError):
        return web.refusal(reply, url)
    said = f"HTTP {reply.status}, code {error.code}: {error.error}"
    if error.code == _REPORT_TOO_LARGE:
        return ReportTooLarge(f"MoySklad finds the stock report too large (code {error.code}).")
    if reply.status == 401:
        return LoginRefused(f"MoySklad refused the login ({said}). Give the source a new token.")
    if reply.status == 403:
        return AccountRefused(
            f"MoySklad refused access ({said}). Give its user the right to see stock and goods."
        )
    return web.refusal(reply, url)
