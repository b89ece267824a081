"""Walks the pages of a JSON list. Rows are passed on as they came, without being parsed."""

import codecs
import hashlib
import re
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

import msgspec
from msgspec import Raw

from app.net.failures import TryAgain
from app.net.http import MAX_BYTES, Reply
from app.settings.sources import HttpSource, Paging
from app.sources.read import Unreadable
from app.sources.spool import Spool

MOST_SECONDS = 600

_NEXT_LINK = re.compile(r'<([^>]*)>[^<]*?\brel\s*=\s*"?(?:[^",;]*\s)?next\b', re.IGNORECASE)
_SIGN_OF_MORE = re.compile(r"(@?odata\.)?(next_?(link|href|url|page|cursor)?|has_?(more|next))")
_ENVELOPES = ("meta", "links", "paging", "pagination", "result")

Fetch = Callable[[str, Any], Reply]
"""Takes an address and a body."""


class _Page(NamedTuple):
    reply: Reply
    document: Raw
    rows: list[Raw]


def gather(config: HttpSource, fetch: Fetch, spool: Spool) -> None:
    """Write the rows of every page to `spool` as one JSON list, or raise."""
    spool.write(b"[")
    for number, rows in enumerate(filter(None, _pages(config, fetch))):
        spool.write((b"," if number else b"") + b",".join(rows))
    spool.write(b"]")


def check_single(reply: Reply, spool: Spool) -> None:
    """Refuse a first page that was taken for the whole list: the rest would go to zero."""
    body = spool.path.read_bytes() if spool.size <= MAX_BYTES else b""
    if sign := _sign_of_more(reply, body.removeprefix(codecs.BOM_UTF8)):
        raise Unreadable(f"The reply is only the first page ({sign}). Set the source's paging.")


def _sign_of_more(reply: Reply, document: Raw | bytes) -> str | None:
    if _NEXT_LINK.search(reply.headers.get("Link", "")):
        return "see its Link header"
    top = _members(document)
    tables = {"": top} | {f"{name}.": _members(top[name]) for name in _ENVELOPES if name in top}
    for prefix, members in tables.items():
        for key, value in members.items():
            if _SIGN_OF_MORE.fullmatch(key.lower()) and msgspec.json.decode(value):
                return f'see "{prefix}{key}"'
    return None


def _pages(config: HttpSource, fetch: Fetch) -> Iterator[list[Raw]]:
    paging = config.paging
    assert paging is not None
    position: Any = {"page": 1, "offset": 0}.get(paging.kind)
    if paging.start is not None and position is not None:
        position = paging.start
    ends_at = time.monotonic() + MOST_SECONDS
    seen: set[object] = set()
    gathered, total = 0, None
    before: tuple[Any, list[Raw]] = (None, [])

    def page_at(position: Any) -> _Page:
        return _parse(fetch(*_request(config, paging, position)), config.items)

    for number in count(1):
        page = page_at(position)
        marks = {
            str(position),
            hashlib.sha256(b",".join(page.rows)).digest() if page.rows else number,
        }
        if marks & seen:
            raise Unreadable(
                f"Page {number} repeats an earlier one, so the list would never end. Check "
                "paging.parameter and paging.next, or set paging.total."
            )
        seen |= marks
        # A row added meanwhile pushes another onto the next page, where it would count twice.
        if _overlap(before[1], page.rows) and page_at(before[0]).rows != before[1]:
            raise TryAgain("The list moved while its pages were being read.")
        yield page.rows

        before = position, page.rows
        gathered += len(page.rows)
        if paging.total and (page.rows or number == 1):
            total = _total(page, paging.total)
        position = _following(paging, position, page, first=number == 1)
        if position is None or (total is not None and gathered >= total):
            break
        if time.monotonic() > ends_at:
            raise TryAgain(f"{number} pages took over {MOST_SECONDS} s. Ask for larger pages.")
    if total is not None and gathered < total:
        raise TryAgain(f"The pages held {gathered} rows of the {total} that the reply promised.")


def _request(config: HttpSource, paging: Paging, position: Any) -> tuple[str, Any]:
    if position is None:
        return config.url, config.body
    if paging.kind == "link":
        return position, config.body
    name = paging.parameter or paging.kind
    if isinstance(config.body, dict) and paging.send_in != "query":
        return config.url, _with(config.body, name, position)
    parts = urlsplit(config.url)
    pairs = [
        pair for pair in parts.query.split("&") if unquote(pair.split("=")[0]) not in (name, "")
    ]
    pairs.append(f"{quote(name, safe='$')}={quote(str(position), safe='')}")
    return parts._replace(query="&".join(pairs)).geturl(), config.body


def _with(table: dict[str, Any], path: str, value: Any) -> dict[str, Any]:
    key, _, rest = path.partition(".")
    return table | {key: _with(table.get(key, {}), rest, value) if rest else value}


def _following(paging: Paging, position: Any, page: _Page, *, first: bool) -> Any:
    """Where the next page is, or None. A short page ends nothing: servers cap and filter them."""
    if paging.kind in ("page", "offset"):
        step = 1 if paging.kind == "page" else len(page.rows)
        return position + step if page.rows else None
    if paging.next is None:
        link = _NEXT_LINK.search(page.reply.headers.get("Link", ""))
        following = link and link[1]
    else:
        found = _at(page.document, paging.next)
        following = None if found is None else msgspec.json.decode(found)
    if not following:
        if first and (sign := _sign_of_more(page.reply, page.document)):
            raise Unreadable(f"The reply has further pages ({sign}). Mend paging.next.")
        return None
    if isinstance(following, bool) or not isinstance(following, str | int):
        raise Unreadable(f'"{paging.next}" in the reply is no {paging.kind}. Mend paging.next.')
    if paging.kind == "link":
        return urljoin(page.reply.url, str(following))
    return None if following == position and not page.rows else following


def _overlap(earlier: list[Raw], later: list[Raw]) -> bool:
    return bool(later) and later[0] in earlier


def _parse(reply: Reply, items: str | None) -> _Page:
    try:
        document = msgspec.json.decode(reply.body.removeprefix(codecs.BOM_UTF8), type=Raw)
    except (ValueError, RecursionError):
        raise Unreadable("A page is not JSON, or is truncated.") from None
    places = [_at(document, items)] if items else [document, *_members(document).values()]
    lists = [place for place in places if place is not None and memoryview(place)[0] == ord("[")]
    if len(lists) != 1:
        where = f'at "{items}"' if items else "that is plainly the stock"
        keys = ", ".join(_members(document)) or "none"
        raise Unreadable(f"A page has no list {where}; its keys are: {keys}. Name it in items.")
    return _Page(reply, document, msgspec.json.decode(lists[0], type=list[Raw]))


def _total(page: _Page, path: str) -> int:
    try:
        return msgspec.json.decode(_at(page.document, path) or b"", type=int, strict=False)
    except ValueError:
        raise Unreadable(f'The reply has no number at "{path}". Mend paging.total.') from None


def _at(document: Raw, path: str) -> Raw | None:
    """A key may itself hold dots, as OData's do."""
    members = _members(document)
    key, _, rest = path.partition(".")
    if path not in members and key in members:
        return _at(members[key], rest)
    return members.get(path)


def _members(document: Raw | bytes) -> dict[str, Raw]:
    try:
        return msgspec.json.decode(document, type=dict[str, Raw])
    except (ValueError, RecursionError):
        return {}
