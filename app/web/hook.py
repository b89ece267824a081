"""`POST /hooks/sync`: the warehouse says that something has changed. The body is never read."""

import hmac

from flask import Blueprint, g, request
from flask.typing import ResponseReturnValue

from app import trigger
from app.db.engine import DatabaseDown
from app.db.jobs import Job
from app.health.conditions import database_errors

routes = Blueprint("hook", __name__)


@routes.post("/hooks/sync")
def sync() -> ResponseReturnValue:
    settings = g.settings
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    token = settings.web.hook_token
    if not (
        token
        and scheme.lower() == "bearer"
        and hmac.compare_digest(given.strip().encode("latin-1"), token.get_secret_value().encode())
    ):
        error = "Send `Authorization: Bearer ...` with the `hook_token` that is set under [web]."
        return {"error": error}, 401, {"WWW-Authenticate": "Bearer"}
    names = list(dict.fromkeys(request.args.getlist("source") or settings.sources))
    if not settings.sources.keys() >= set(names):
        return {"error": f"No such source. The sources are: {', '.join(settings.sources)}."}, 404
    try:
        with database_errors():
            trigger.request(Job("sync", name) for name in names)
    except DatabaseDown as problem:
        return {"error": str(problem)}, 503, {"Retry-After": "30"}
    return {"sources": names}, 202
