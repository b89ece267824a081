"""Asking a warehouse's web service, and what its statuses mean."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from app.errors import Problem
from app.net import http
from app.net.failures import AccountRefused, SlowDown, TryAgain
from app.redaction import redact
from app.settings.sources import Login
from app.settings.timers import Timers
from app.sources.read import LoginRefused, Unreadable

STOCK_STATUSES = (200, 201, 203)
"""Some frameworks answer every POST with 201, and a proxy that rewrites a reply says 203."""

_LONGEST_QUOTE = 200


def ask(
    method: str,
    url: str,
    login: Login,
    headers: Mapping[str, str],
    timers: Timers,
    timeout: timedelta,
    **options: Any,
) -> http.Reply:
    """A reply past the size limit is `Unreadable`: asking again would bring the same."""
    if login.token:
        token = login.token.get_secret_value().removeprefix("Bearer ")
        headers = {"Authorization": f"Bearer {token}", **headers}
    password = login.password.get_secret_value() if login.password else ""
    try:
        return http.request(
            method,
            url,
            timers=timers,
            headers=headers,
            auth=(login.user, password) if login.user else None,
            proxy=login.proxy,
            total_seconds=timeout.total_seconds(),
            **options,
        )
    except http.TooLarge as error:
        raise Unreadable(f"{error}. Ask for fewer fields, or for smaller pages.") from None


def refusal(reply: http.Reply, url: str) -> Problem:
    """What a reply that brought no stock amounts to."""
    asked, answering = http.origin(url), http.origin(reply.url)
    assert asked is not None and answering is not None
    said = f"{answering.host} answered HTTP {reply.status}"
    if reply.status == 429:
        return SlowDown(f"{said}: too many requests.", wait_seconds=reply.retry_after_seconds)
    if reply.status >= 500 or reply.status in (202, 408, 409, 423, 425):
        return TryAgain(f"{said}{_quoted(reply)}.")
    if reply.status in (401, 403) and answering != asked:
        return AccountRefused(
            f"{said} after a redirect from {asked.scheme}://{asked.host}, which credentials do "
            f"not follow. Put the address at {answering.scheme}://{answering.host} in url."
        )
    if reply.status in (401, 403):
        return LoginRefused(f"{said}. Check the source's token, headers, or user and password.")
    if reply.status >= 400:
        return AccountRefused(f"{said}{_quoted(reply)}. Check the source's url and request.")
    if reply.status >= 300:
        return AccountRefused(f"{said}, a redirect that is not followed. Put its target in url.")
    return Unreadable(f"{said} in place of the whole stock.")


def _quoted(reply: http.Reply) -> str:
    text = " ".join(redact(reply.body[:20_000].decode("utf-8-sig", "replace")).split())
    readable = text and text.isprintable() and not text.startswith("<")
    return f" ({text[:_LONGEST_QUOTE]})" if readable else ""
