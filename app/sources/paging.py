"""Walks the pages of a JSON list, and makes sure that together they are the whole of it."""

import hashlib
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from msgspec import Raw

from app.net.failures import AccountRefused, TryAgain
from app.net.http import Reply
from app.redaction import redact
from app.settings.sources import HttpSource, Paging
from app.sources.envelope import Envelope
from app.sources.read import Unreadable
from app.sources.snapshot import Snapshot

MOST_SECONDS = 600

_USUAL_START = {"page": 1, "offset": 0}


class _Page(NamedTuple):
    position: Any
    """The number, offset, cursor or link that it was asked for by."""
    envelope: Envelope
    rows: list[Raw]

    @property
    def marks(self) -> set[object]:
        """What no two pages of a list that ends have in common."""
        content = {hashlib.sha256(b",".join(self.rows)).digest()} if self.rows else set()
        return {self.position, *content}


class Pages:
    """`fetch` takes an address and a body."""

    def __init__(self, config: HttpSource, paging: Paging, fetch: Callable[[str, Any], Reply]):
        self._config = config
        self._paging = paging
        self._fetch = fetch
        self._items = config.items

    def check_start(self) -> None:
        """Where pages count from 0, starting at 1 would leave goods out and look right."""
        paging = self._paging
        if paging.kind != "page" or paging.start is not None or paging.total:
            return
        first = self._page(1).rows
        try:
            before_it = self._page(0).rows
        except (AccountRefused, TryAgain, Unreadable):  # As it should, if there is no page 0.
            return
        if before_it and before_it[:1] != first[:1]:
            raise Unreadable(
                "Page 0 holds other rows than page 1. Say which is the first in paging.start."
            )

    def gather(self, snapshot: Snapshot) -> None:
        """Write the rows of every page as one JSON list, or raise."""
        snapshot.write(b"[")
        gathered, total = 0, None
        for page in self._walk():
            if page.rows:
                snapshot.write((b"," if gathered else b"") + b",".join(page.rows))
                gathered += len(page.rows)
                total = self._total(page)
            if total is not None and gathered >= total:
                break
        if total is not None and gathered < total:
            raise TryAgain(f"The pages held {gathered} rows of the {total} promised.")
        snapshot.write(b"]")

    def _walk(self) -> Iterator[_Page]:
        ends_at = time.monotonic() + MOST_SECONDS
        position = _USUAL_START.get(self._paging.kind)
        if position is not None and self._paging.start is not None:
            position = self._paging.start
        seen: set[object] = set()
        earlier = None
        for number in count(1):
            page = self._page(position)
            if (marks := page.marks) & seen:
                raise Unreadable(
                    f"Page {number} repeats an earlier one, so the list would never end. Check "
                    "paging.parameter and paging.next, or set paging.total."
                )
            seen |= marks
            if earlier:
                self._check_not_moved(earlier, page)
            yield page
            if (position := self._following(page)) is None:
                return
            if time.monotonic() > ends_at:
                raise TryAgain(f"{number} pages took over {MOST_SECONDS} s. Ask for larger pages.")
            earlier = page

    def _check_not_moved(self, earlier: _Page, page: _Page) -> None:
        """A row added meanwhile pushes another onto the next page, where it would count twice."""
        repeated = page.rows and page.rows[0] in earlier.rows
        if repeated and self._page(earlier.position).rows != earlier.rows:
            raise TryAgain("The list moved while its pages were being read.")

    def _page(self, position: Any) -> _Page:
        reply = self._fetch(*self._request(position))
        envelope = Envelope(reply, reply.body)
        if error := envelope.value("error") or envelope.value("errors"):
            raise TryAgain(f"A page came with an error: {redact(str(error))[:200]}")
        if self._items is None:  # Settled by the first page, so that no other list ends the walk.
            self._items = envelope.only_list()
        return _Page(position, envelope, envelope.rows(self._items))

    def _request(self, position: Any) -> tuple[str, Any]:
        url, body, paging = self._config.url, self._config.body, self._paging
        if position is None:
            return url, body
        if paging.kind == "link":
            return position, body
        name = paging.parameter or paging.kind
        if isinstance(body, dict) and paging.send_in != "query":
            return url, _with_key(body, name, position)
        return _with_parameter(url, name, position), body

    def _following(self, page: _Page) -> Any:
        """Where the next page is, or None. A short page ends nothing: servers cap and filter."""
        kind, path = self._paging.kind, self._paging.next
        if kind in _USUAL_START:
            return page.position + (1 if kind == "page" else len(page.rows)) if page.rows else None
        following = page.envelope.value(path) if path else page.envelope.next_link
        if not following:
            if page.position is None and (sign := page.envelope.sign_of_more()):
                raise Unreadable(f"The reply has further pages ({sign}). Mend paging.next.")
            return None
        if isinstance(following, bool) or not isinstance(following, str | int):
            raise Unreadable(f'"{path}" in the reply is no {kind}. Mend paging.next.')
        if kind == "link":
            return urljoin(page.envelope.url, str(following))
        return None if following == page.position and not page.rows else following

    def _total(self, page: _Page) -> int | None:
        if not (path := self._paging.total):
            return None
        total = str(page.envelope.value(path))
        if not total.isdecimal() or int(total) < len(page.rows):
            raise Unreadable(f'"{path}" is not the number of all rows. Mend paging.total.')
        return int(total)


def _with_parameter(url: str, name: str, value: Any) -> str:
    """The other parameters keep their spelling: 1C does not take + for a space."""
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if pair and unquote(pair.split("=")[0]) != name]
    added = f"{quote(name, safe='$')}={quote(str(value), safe='')}"
    return parts._replace(query="&".join([*kept, added])).geturl()


def _with_key(table: dict[str, Any], path: str, value: Any) -> dict[str, Any]:
    key, _, rest = path.partition(".")
    return table | {key: _with_key(table.get(key, {}), rest, value) if rest else value}
