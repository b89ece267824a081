"""The buttons. Each does what its command does, says what came of it, and leads back to a page."""

from datetime import timedelta

from flask import Blueprint, abort, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from app import trigger
from app.db import actions
from app.db.engine import transaction
from app.health import dead_letters
from app.jobs import controls
from app.web import origins, password
from app.web.language import _

_MOST_HOURS = 24 * 365
_LARGEST_ID = 2**63 - 1

routes = Blueprint("actions", __name__, url_prefix="/actions")
routes.before_request(origins.refuse_cross_site)
routes.before_request(password.require)


@routes.post("/sync")
def sync() -> ResponseReturnValue:
    trigger.sync_now(g.settings)
    with transaction() as db:
        actions.record(db, _who(), "sync")
    return _done(_("A sync has been asked for."))


@routes.post("/pause")
def pause() -> ResponseReturnValue:
    controls.pause(g.settings, channel := request.form["channel"], who=_who())
    return _done(_('Channel "{name}" is paused.', name=channel))


@routes.post("/resume")
def resume() -> ResponseReturnValue:
    controls.resume(g.settings, channel := request.form["channel"], who=_who())
    return _done(_('Channel "{name}" is resumed.', name=channel))


@routes.post("/approve")
def approve() -> ResponseReturnValue:
    rows = controls.approve(g.settings, request.form["source"], who=_who())
    return _done(_("Rows let through: {count}.", count=sum(rows.values())))


@routes.post("/hold")
def hold() -> ResponseReturnValue:
    name, hours = request.form.get("name"), _number("hours", _MOST_HOURS)
    held = controls.hold(
        g.settings,
        None if name is None else [name],
        channel=request.form["channel"] if name is None else None,
        duration=timedelta(hours=hours) if hours else None,
        who=_who(),
    )
    if held.unwritten:
        names = ", ".join(held.unwritten)
        flash(
            _("No zero is sent to channels that are paused or only observed: {names}", names=names)
        )
    return _done(_("Listings going to zero: {count}.", count=held.zeroed), _page_of(name))


@routes.post("/release")
def release() -> ResponseReturnValue:
    name, order = request.form.get("name"), request.form.get("order")
    released = controls.release(
        g.settings,
        None if name is None else [name],
        channel=request.form.get("channel"),
        warehouse=_number("warehouse", _LARGEST_ID),
        order=order,
        who=_who(),
    )
    if order is not None:
        return _done(_("The order is no longer subtracted from stock."), url_for("pages.items"))
    if released.remaining:
        flash(_("Another hold still covers it."))
    return _done(_("Holds ended: {count}.", count=released.holds), _page_of(name))


@routes.post("/retry")
def retry() -> ResponseReturnValue:
    number = _number("letter", _LARGEST_ID) or abort(400)
    with transaction() as db:
        if not (letter := dead_letters.find(db, number)).closed_at:
            dead_letters.retry(db, letter, _who())
    return _done(_("The letter is closed, and its work is tried again."), url_for("pages.letters"))


def _number(field: str, most: int) -> int | None:
    if not request.form.get(field):
        return None
    number = request.form.get(field, 0, int)
    return number if 0 < number <= most else abort(400)


def _who() -> str:
    return f"page ({request.remote_addr})"


def _page_of(name: str | None) -> str:
    return "/" if name is None else url_for("pages.sku", name=name)


def _done(note: str, page: str = "/") -> ResponseReturnValue:
    flash(note)
    return redirect(page, 303)
