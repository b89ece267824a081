"""Keeps other sites that are open in the seller's browser from reading or working the page."""

from urllib.parse import urlsplit

from flask import Response, abort, request

from app.settings.service import is_loopback
from app.web.language import _

_FORWARDING = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def asked_locally() -> bool:
    """False for a foreign name that was pointed at loopback, and for a proxy's visitor."""
    try:
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname
    except ValueError:
        return False
    return is_loopback(host or "") and not any(name in request.headers for name in _FORWARDING)


def refuse_cross_site() -> None:
    """A browser says where a form was sent from, and no script can make it say otherwise."""
    if site := request.headers.get("Sec-Fetch-Site"):
        own = site == "same-origin"
    else:  # Over plain HTTP, only loopback is sent that header.
        own = request.origin in (f"http://{request.host}", f"https://{request.host}")
    if request.method == "POST" and not own:
        abort(403, _("This request did not come from the page itself, so nothing was done."))


def harden(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
