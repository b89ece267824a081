"""One call to the Ozon Seller API, and what its errors mean."""

from typing import Any, TypeVar

from msgspec import Struct

from app.channels.replies import Rejected, decode, decode_error, other_failure, quote, slow_down
from app.net import http
from app.net.failures import AccountRefused, Failure, SlowDown, TryAgain
from app.settings.channels import OzonSettings
from app.settings.timers import Timers

T = TypeVar("T")

TITLE = "Ozon"
WRITE_PATH = "/v2/products/stocks"

_NEW_KEY = "Make a new key in the seller's account, and put it in api_key."
_MENDS = {
    "invalid api-key": "Check that api_key is whole and was made for this client_id.",
    "api-key is deactivated": _NEW_KEY,
    "offer not signed": "Accept Ozon's terms in the seller's account.",
    "restricted to specific ip": "Allow this server's address for the key, or change api_key.",
    "client-id header value": "Put the account's numeric Client-Id in client_id.",
}
_OPEN_CIRCLE_SECONDS = 120


class CursorPage(Struct, kw_only=True):
    has_next: bool
    cursor: str = ""

    @property
    def token(self) -> str | None:
        if self.has_next and not self.cursor:
            raise TryAgain("Ozon said that there is another page, but gave no cursor for it")
        return self.cursor if self.has_next else None


class _Error(Struct):
    message: str = ""


class OzonApi:
    def __init__(self, config: OzonSettings, timers: Timers) -> None:
        self._config = config
        self._timers = timers

    def post(self, path: str, body: dict[str, Any] | None, shape: type[T]) -> T:
        config = self._config
        reply = http.request(
            "POST",
            config.base_url.rstrip("/") + path,
            timers=self._timers,
            headers={"Client-Id": config.client_id, "Api-Key": config.api_key.get_secret_value()},
            json=body,
        )
        if reply.status != 200:
            raise _failure(path, reply)
        return decode(TITLE, reply, shape)


def _failure(path: str, reply: http.Reply) -> Failure:
    """Ozon's statuses mislead (a bad key is a 404), so its text decides first."""
    message = (decode_error(reply, _Error) or _Error()).message
    said, text = quote(f"HTTP {reply.status}", message), message.lower()
    if mend := next((mend for sign, mend in _MENDS.items() if sign in text), None):
        return AccountRefused(f"Ozon refused the key ({said}). {mend}")
    if "missing a required role" in text:
        return Rejected(
            f"Ozon does not let this key call {path} ({said}). Put a key with the roles "
            "Product, Warehouse and Posting FBS, or with Admin, in api_key.",
            reply,
            said,
        )
    if "circle is open" in text:
        return SlowDown(
            f"Ozon has blocked {path} for some minutes ({said}).", wait_seconds=_OPEN_CIRCLE_SECONDS
        )
    if reply.status == 429 or "request rate limit" in text:
        return slow_down(TITLE, said, reply.retry_after_seconds)
    if reply.status in (401, 403):
        return AccountRefused(f"Ozon refused the key ({said}). It may have expired. {_NEW_KEY}")
    return other_failure(TITLE, reply, said)
