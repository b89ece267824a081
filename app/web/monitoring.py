"""`/healthz` for a cron or an uptime checker, and `/metrics` for Prometheus."""

from flask import Blueprint, Response, g
from flask.typing import ResponseReturnValue

from app.health import conditions, metrics
from app.health.overview import overview
from app.web import password

routes = Blueprint("monitoring", __name__)


@routes.get("/healthz")
def healthz() -> ResponseReturnValue:
    """Anyone may learn whether syncing works; only those who may see the page learn why not."""
    trusted = password.is_trusted()
    shop = overview(g.settings, brief=True)
    reasons = conditions.summary(shop.conditions) if trusted else {}
    return {"syncing": shop.syncing, **reasons}, 200 if shop.syncing else 503


@routes.get("/metrics")
def exposition() -> Response:
    if not password.is_trusted():
        challenge = {"WWW-Authenticate": 'Basic realm="stocksync", charset="UTF-8"'}
        return Response("Send the `password` that is set under [web].\n", 401, challenge)
    return Response(metrics.render(g.settings), content_type=metrics.CONTENT_TYPE)
