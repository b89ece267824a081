"""What there is to read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from app.db.engine import BULK_SECONDS, Transaction, transaction
from app.health import dead_letters
from app.health.conditions import PATIENCE_SECONDS, database_errors
from app.health.overview import overview
from app.stock import explain, report, search
from app.stock.topics import Topic
from app.web import charts, password, spreadsheet
from app.web.language import _, language

LONGEST_NAME = 300

_SUGGESTIONS = 20

routes = Blueprint("pages", __name__)
routes.before_request(password.require)

_exporting = threading.Lock()


@routes.get("/")
def home() -> tuple[str, int]:
    shop = overview(g.settings, language=language())
    when = shop.at, g.settings.timezone
    page = render_template(
        "home.html",
        shop=shop,
        delays=charts.of_seconds(shop.sell_out_seconds, *when),
        waiting=charts.of_counts(shop.waiting, *when),
        queued=charts.of_counts(shop.queued, *when),
    )
    down = any(each.kind in ("database_down", "redis_down") for each in shop.conditions)
    return page, 503 if down else 200


@routes.get("/sku")
def sku() -> str:
    name = request.args.get("name", "").strip()
    if not 0 < len(name) <= LONGEST_NAME:
        abort(400, _("Type a SKU of up to {count} characters.", count=LONGEST_NAME))
    with _reading() as db:
        found = explain.explain(db, name)
        longer = [] if found.found else search.beginning_with(db, name, most=_SUGGESTIONS)
    return render_template("sku.html", sku=found, longer=longer)


@routes.get("/items")
def items() -> str:
    with _reading() as db:
        return render_template("items.html", sections=report.report(db))


@routes.get("/items.xlsx")
def workbook() -> Response:
    wanted = [topic for topic in Topic if request.args.get("topic", topic) == topic]
    if not wanted:
        abort(404)
    # A large one keeps a core busy, which syncing may need.
    if not _exporting.acquire(timeout=2):
        abort(429, _("Another spreadsheet is being made. Try again in a minute."), retry_after=60)
    try:
        with _reading(BULK_SECONDS) as db:
            book = spreadsheet.build(db, wanted, g.settings.timezone)
    finally:
        _exporting.release()
    name = f"stocksync-{request.args.get('topic', 'items')}-{datetime.now(g.settings.timezone):%F}"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    response = send_file(book, kind, as_attachment=True, download_name=f"{name}.xlsx")
    response.cache_control.no_store = True
    return response


@routes.get("/dead-letters")
def letters() -> str:
    with _reading() as db:
        return render_template("letters.html", letters=dead_letters.listed(db))


@contextmanager
def _reading(seconds: float = PATIENCE_SECONDS) -> Iterator[Transaction]:
    with database_errors(), transaction(seconds, commit=False) as db:
        yield db
