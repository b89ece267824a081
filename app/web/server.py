"""The Flask application, and waitress to serve it."""

import logging
import re
import secrets
from datetime import UTC, datetime

from flask import Flask, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from markupsafe import Markup, escape
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from app.db.engine import DatabaseDown
from app.errors import Problem
from app.redaction import redact
from app.settings.loading import current
from app.settings.values import Address
from app.web import actions, charts, hook, language, monitoring, origins, pages, password, topics
from app.web.language import _

BODY_BYTES = 64 * 1024

_COMMAND = re.compile(r"`([^`]+)`|(?<=: )((?:stocksync|celery) [^.,]*)")


def application(address: Address) -> Flask:
    app = Flask("app.web")
    app.config.update(
        ADDRESS=address,
        # The session holds only the notes that follow an action, so a restart may lose it.
        SECRET_KEY=secrets.token_bytes(),
        SESSION_COOKIE_NAME="stocksync-notes",
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.extensions["guesses"] = password.Guesses()
    for area in (pages, actions, password, monitoring, hook):
        app.register_blueprint(area.routes)
    app.before_request(_prepare)
    app.after_request(language.remember)
    app.after_request(origins.harden)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(Problem, _problem)

    jinja = app.jinja_env
    jinja.undefined, jinja.trim_blocks, jinja.lstrip_blocks = StrictUndefined, True, True
    jinja.filters.update(
        spelled=language.spelled, retold=language.retold, with_commands=_with_commands
    )
    jinja.globals.update(
        _=_, language=language.language, LANGUAGES=language.LANGUAGES, topics=topics, charts=charts
    )
    return app


def serve(address: Address) -> None:
    """Until the process is asked to stop."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A burst of hooks is no fault.
    app = application(address)
    for name in app.jinja_env.list_templates():  # The first reader should not wait for this.
        app.jinja_env.get_template(name)
    try:
        server = create_server(
            app,
            host=address.host,
            port=address.port,
            threads=8,
            ident="stocksync",
            max_request_body_size=BODY_BYTES + 1,
            max_request_header_size=BODY_BYTES,
            clear_untrusted_proxy_headers=False,  # They are looked for, and never believed.
        )
    except (OSError, ValueError) as error:
        raise Problem(
            f"The page cannot listen on {address.host}, port {address.port}: {error}. "
            "Set another `listen` under [web]."
        ) from None
    server.run()


def _prepare() -> None:
    g.settings, g.now = current(), datetime.now(UTC)
    typed = request.args if request.blueprint == "hook" else request.values
    if any("\0" in value for value in typed.values()):  # PostgreSQL has no such character.
        abort(400)


def _with_commands(line: str) -> Markup:
    return Markup(_COMMAND.sub(lambda match: f"<code>{match[1] or match[2]}</code>", escape(line)))


def _refusal(error: HTTPException) -> ResponseReturnValue:
    """In our own words where `abort` was given any."""
    stock = {404: _("There is no such page."), 500: _("The page has failed. See its log.")}
    own = vars(error).get("description")
    text = own or stock.get(error.code or 500) or _("This request cannot be understood.")
    return render_template("error.html", text=text), error.code or 500, error.get_headers()


def _problem(problem: Problem) -> ResponseReturnValue:
    status = 503 if isinstance(problem, DatabaseDown) else 409
    return render_template("error.html", text=redact(str(problem))), status
