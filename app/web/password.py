"""Who may see the page: with a password, whoever has given it; with none, this machine alone."""

import hashlib
import hmac
import re
import threading
import time
from collections import deque
from functools import lru_cache

from flask import Blueprint, abort, current_app, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from itsdangerous import TimestampSigner

from app.settings.service import is_loopback
from app.web import origins
from app.web.language import _

SIGNED_IN_SECONDS = 90 * 24 * 3600
GUESSES_A_MINUTE = 10

_OWN_PATH = re.compile(r"/[\w.-]*(\?[!-~]*)?", re.ASCII)

routes = Blueprint("password", __name__)
routes.before_request(origins.refuse_cross_site)


class Guesses:
    """The latest wrong passwords, by the address that they came from."""

    def __init__(self) -> None:
        self._wrong: deque[tuple[float, str | None]] = deque(maxlen=100 * GUESSES_A_MINUTE)
        self._lock = threading.Lock()

    def is_right(self, given: str, password: str) -> bool:
        now, caller = time.monotonic(), request.remote_addr
        with self._lock:
            if sum(who == caller and now - at < 60 for at, who in self._wrong) >= GUESSES_A_MINUTE:
                abort(429, _("Too many wrong passwords. Try again in a minute."), retry_after=60)
            if not (right := hmac.compare_digest(given.strip().encode(), password.encode())):
                self._wrong.append((now, caller))
        return right


def is_trusted() -> bool:
    if not (password := _password()):
        # The config may have been edited since the server took its address.
        return is_loopback(current_app.config["ADDRESS"].host) and origins.asked_locally()
    if _signer(password).validate(request.cookies.get(_cookie(), ""), SIGNED_IN_SECONDS):
        return True
    login = request.authorization
    return bool(login and login.type == "basic" and _is_right(login.password or "", password))


def require() -> ResponseReturnValue | None:
    """What a stranger gets in place of the page."""
    if is_trusted():
        return None
    if not _password():
        abort(
            403,
            _(
                "With no password, the page opens only at 127.0.0.1 or localhost. "
                "Set `password` under [web] to reach it any other way."
            ),
        )
    return render_template("sign_in.html", next=request.full_path.rstrip("?")), 401


@routes.post("/sign-in")
def sign_in() -> ResponseReturnValue:
    wanted = request.form.get("next", "")
    response = redirect(wanted if _OWN_PATH.fullmatch(wanted) else "/", 303)
    if password := _password():
        if not _is_right(request.form.get("password", ""), password):
            return render_template("sign_in.html", next=wanted, wrong=True), 401
        response.set_cookie(
            _cookie(),
            _signer(password).sign("in").decode(),
            max_age=SIGNED_IN_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=(request.origin or "").startswith("https:"),
        )
    return response


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    response = redirect("/", 303)
    response.delete_cookie(_cookie())
    return response


def _password() -> str | None:
    password = g.settings.web.password
    return password.get_secret_value() if password else None


def _is_right(given: str, password: str) -> bool:
    guesses: Guesses = current_app.extensions["guesses"]
    return guesses.is_right(given, password)


def _cookie() -> str:
    # Cookies know no ports, and two homes may run side by side.
    return f"stocksync-{current_app.config['ADDRESS'].port}"


@lru_cache(maxsize=1)
def _signer(password: str) -> TimestampSigner:
    """Keyed by the password, so that a restart signs nobody out and a new password everybody."""
    key = hashlib.pbkdf2_hmac("sha256", password.encode(), b"stocksync page", 100_000)
    return TimestampSigner(key, digest_method=hashlib.sha256)
