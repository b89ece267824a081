"""One call to the Wildberries API, what its errors mean, and what a token says of itself."""

import base64
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from app.channels.replies import Rejected, decode_error, other_failure, quote, slow_down
from app.net import http
from app.net.failures import AccountRefused, Failure
from app.settings.channels import WildberriesSettings
from app.settings.timers import Timers

TITLE = "Wildberries"

_MARKETPLACE_HOST = "https://marketplace-api.wildberries.ru"
_CONTENT_HOST = "https://content-api.wildberries.ru"
_COST_OF_A_4XX = 10
NEW_TOKEN = "Put one with the categories Marketplace and Content, not read-only, in token."


class Claims(Struct):
    """Read without checking the signature: only Wildberries can do that."""

    exp: Annotated[int, Meta(ge=0, le=2**37)] | None = None
    acc: int | None = None
    s: int | None = None
    sid: str | None = None

    def has(self, bit: int) -> bool:
        return bool((self.s or 0) >> bit & 1)


class _Named(Struct):
    chrtId: int | None = None


class Conflict(Struct):
    """One entry of a 409."""

    code: str = ""
    message: str = ""
    data: list[_Named] | None = None


class _Error(Struct):
    code: str | int = ""
    message: str = ""
    title: str = ""
    detail: str = ""
    errorText: str = ""


class WildberriesApi:
    def __init__(self, config: WildberriesSettings, timers: Timers) -> None:
        self._config = config
        self._timers = timers
        self.claims = _read_claims(config.token.get_secret_value())

    def call(self, method: str, path: str, body: Any = None, **params: int) -> http.Reply:
        """The reply, if it is a 200 or a 204."""
        content = path.startswith("/content/")
        host = self._config.base_url or (_CONTENT_HOST if content else _MARKETPLACE_HOST)
        reply = http.request(
            method,
            host.rstrip("/") + path,
            timers=self._timers,
            headers={"Authorization": self._config.token.get_secret_value()},
            params=params,
            json=body,
        )
        if reply.status not in (200, 204):
            raise _failure(reply, _COST_OF_A_4XX if 400 <= reply.status < 500 else 1)
        return reply


def _read_claims(token: str) -> Claims | None:
    try:
        _, payload, _ = token.split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=Claims)
    except ValueError:
        return None


def _failure(reply: http.Reply, cost: int) -> Failure:
    error = decode_error(reply, _Error) or _Error()
    words = (error.title or str(error.code), error.message, error.detail, error.errorText)
    said = quote(f"HTTP {reply.status}", *words)
    match reply.status:
        case 401 | 403:
            return AccountRefused(f"Wildberries refused the token ({said}). {NEW_TOKEN}", cost=cost)
        case 402:
            return AccountRefused(
                f"Wildberries asks for payment ({said}). Top up the balance of the service "
                "that the token was issued to, or put a personal token in token.",
                cost=cost,
            )
        case 406 if error.code in ("StocksUpdateBlock", "StatusNotAcceptable"):
            return AccountRefused(
                f"Wildberries has barred this seller from changing stock ({said}). "
                "Ask its support why.",
                cost=cost,
            )
        case 409 if decode_error(reply, list[Conflict]):
            return Rejected(f"Wildberries refused the request ({said}).", reply, said, cost=cost)
        case 429:
            # The wait that it names has the cost in it already.
            return slow_down(TITLE, said, reply.seconds("X-Ratelimit-Retry") or 0)
    return other_failure(TITLE, reply, said, cost=cost)
