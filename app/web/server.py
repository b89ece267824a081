"""The Flask application, and waitress to serve it."""

import waitress
from flask import Flask

from app.errors import Problem
from app.settings.values import Address
from app.web import hook

BODY_BYTES = 64 * 1024


def application() -> Flask:
    app = Flask("app.web")
    app.register_blueprint(hook.routes)
    return app


def serve(address: Address) -> None:
    """Until the process is asked to stop."""
    try:
        server = waitress.create_server(
            application(),
            host=address.host,
            port=address.port,
            threads=8,
            ident="stocksync",
            max_request_body_size=BODY_BYTES + 1,
        )
    except (OSError, ValueError) as error:
        raise Problem(
            f"The page cannot listen on {address.host}, port {address.port}: {error}. "
            "Set another `listen` under [web]."
        ) from None
    server.run()
