"""Stock from a web address: a live API (`kind = "http"`), or an export that lies there."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from app.net.http import Reply, origin
from app.settings.sources import FileSource, HttpSource, Login
from app.settings.timers import Timers
from app.sources import envelope, exports, paging, web
from app.sources.formats import describe, limits
from app.sources.read import Cursor, Read, Unreadable
from app.sources.snapshot import Snapshot

_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def read_api(
    config: HttpSource, cursor: Cursor, now: datetime, timezone: ZoneInfo, timers: Timers
) -> Read:
    with Snapshot("The reply") as snapshot:
        if config.paging:
            pages = paging.Pages(config, config.paging, partial(_page, config, timers))
            if not cursor:
                pages.check_start()
            pages.gather(snapshot)
            conditions, items = {}, None
        else:
            reply = _fetch(config, timers, config.url, config.body, cursor, snapshot)
            if reply.status == 304:
                return Read(now, "unchanged", cursor=cursor)
            # To a POST, a matching condition means "refuse", not "unchanged".
            conditions = _conditions(reply) if _method(config) == "GET" else {}
            items = config.items

        if snapshot.digest == cursor.get("digest"):
            read = Read(now, "unchanged")
        else:
            if not config.paging:
                envelope.check_single(reply, snapshot)
            read = exports.parse(snapshot, config, now, timezone, items)
        return replace(read, cursor={"digest": snapshot.digest, "conditions": conditions})


def read_download(
    config: FileSource, cursor: Cursor, now: datetime, timezone: ZoneInfo, timers: Timers
) -> Read:
    with Snapshot("The download") as snapshot:
        reply = _fetch(config, timers, str(config.url), None, cursor, snapshot)
        if reply.status == 304:
            return Read(exports.stored_as_of(cursor), "unchanged", cursor=cursor)
        dated = describe(snapshot.path, timezone)[0] or reply.date("Last-Modified")
        read = exports.read_export(snapshot, dated, config, cursor, now, timezone)
        return replace(read, cursor=read.cursor | {"conditions": _conditions(reply)})


def _page(config: HttpSource, timers: Timers, url: str, body: Any) -> Reply:
    return _fetch(config, timers, url, body, {}, None)


def _method(config: HttpSource | FileSource) -> str:
    if isinstance(config, FileSource):
        return "GET"
    return config.method or ("GET" if config.body is None else "POST")


def _fetch(
    config: HttpSource | FileSource,
    timers: Timers,
    url: str,
    body: Any,
    cursor: Cursor,
    snapshot: Snapshot | None,
) -> Reply:
    """A reply with stock, or a 304 to the cursor's conditions. Any other is raised."""
    conditions = cursor.get("conditions", {})
    headers = {"Cache-Control": "no-cache", **conditions}
    if isinstance(config, HttpSource):  # 1C's OData answers in Atom unless asked for JSON.
        headers["Accept"] = "application/json, */*;q=0.1"
    options: dict[str, Any] = {"into": snapshot, "max_bytes": limits.FILE_BYTES} if snapshot else {}
    if origin(url) == origin(str(config.url)):
        login: Login = config
        headers |= {name: value.get_secret_value() for name, value in config.headers.items()}
        options["data" if isinstance(body, str) else "json"] = body
    else:  # A link in a reply must not lead the credentials elsewhere.
        login = Login(proxy=config.proxy)

    reply = web.ask(_method(config), url, login, headers, timers, config.timeout, **options)
    if reply.status in web.STOCK_STATUSES or (reply.status == 304 and conditions):
        return reply
    refusal = web.refusal(reply, str(config.url))
    if isinstance(config, FileSource) and reply.status in (404, 410):
        raise Unreadable(f"There is no file at the source's url: {refusal}")
    raise refusal


def _conditions(reply: Reply) -> dict[str, str]:
    """The headers that ask for the stock only if it has changed since this reply."""
    modified, answered = reply.date("Last-Modified"), reply.date("Date")
    if modified and (answered is None or answered - modified < timedelta(seconds=2)):
        return {}  # Both validators often count whole seconds, and would miss a change in this one.
    values = {asking: reply.headers.get(given, "") for given, asking in _VALIDATORS.items()}
    return {name: value for name, value in values.items() if value and value.isascii()}
