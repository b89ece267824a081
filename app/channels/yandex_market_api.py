"""One call to the Yandex Market Partner API, and what its errors mean."""

from datetime import UTC, datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from app.channels.replies import decode, decode_error, other_failure, quote, slow_down
from app.net import http
from app.net.failures import AccountRefused, Failure
from app.settings.channels import YandexMarketSettings
from app.settings.timers import Timers

T = TypeVar("T")

TITLE = "Yandex Market"

NEW_KEY = (
    "Put a key with the scopes offers-and-cards-management and "
    "inventory-and-order-processing:read-only, or with all-methods, in api_key."
)


class Done(Struct):
    status: Literal["OK"]


class Result(Done, Generic[T]):
    result: T


class _Paging(Struct):
    nextPageToken: str | None = None


class Paged(Struct, kw_only=True):
    paging: _Paging | None = None

    @property
    def token(self) -> str | None:
        return (self.paging and self.paging.nextPageToken) or None


class _Error(Struct):
    code: str = ""
    message: str = ""


class _Errors(Struct):
    errors: list[_Error]


class _Business(Struct):
    id: int


class _Campaign(Struct):
    business: _Business


class _Campaigns(Struct):
    campaigns: list[_Campaign]


class YandexMarketApi:
    def __init__(self, config: YandexMarketSettings, timers: Timers) -> None:
        self._config = config
        self._timers = timers

    def call(self, method: str, path: str, body: Any, shape: type[T], **params: Any) -> T:
        reply = http.request(
            method,
            self._config.base_url.rstrip("/") + path,
            timers=self._timers,
            headers={"Api-Key": self._config.api_key.get_secret_value()},
            params=params,
            json=body,
        )
        if reply.status != 200:
            raise _failure(reply)
        return decode(TITLE, reply, shape)

    def find_business(self) -> int:
        """A key belongs to one business, so any of its shops tells."""
        campaigns = self.call("GET", "/v2/campaigns", None, _Campaigns, limit=1).campaigns
        if not campaigns:
            raise AccountRefused(
                "Yandex Market lists no shop for this key. Make api_key in the cabinet that "
                "holds your shops."
            )
        return campaigns[0].business.id


def messages(reply: http.Reply) -> list[str]:
    """An error's texts, whole."""
    errors = decode_error(reply, _Errors) or _Errors([])
    return [error.message or error.code for error in errors.errors]


def _failure(reply: http.Reply) -> Failure:
    said = quote(f"HTTP {reply.status}", "; ".join(messages(reply)))
    match reply.status:
        case 401:
            return AccountRefused(f"Yandex Market refused the key ({said}). {NEW_KEY}")
        case 403:
            return AccountRefused(
                f"Yandex Market denied access ({said}). Check business_id, and that the shop's "
                f"API is switched on in its settings. If both are right: {NEW_KEY}"
            )
        case 423:
            return AccountRefused(
                f"Yandex Market bars this method for the shop ({said}). Ask its support why."
            )
        case 420 | 429:
            now = reply.date("Date") or datetime.now(UTC)
            until = reply.date("X-RateLimit-Resource-Until") or now
            return slow_down(
                TITLE, said, max((until - now).total_seconds(), reply.retry_after_seconds)
            )
    return other_failure(TITLE, reply, said)
