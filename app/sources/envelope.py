"""What a JSON reply says around its rows. The rows are found here, but not parsed."""

import codecs
import re
from typing import Any

import msgspec
from msgspec import Raw

from app.net.http import MAX_BYTES, Reply
from app.sources.read import Unreadable
from app.sources.snapshot import Snapshot

_NEXT_LINK = re.compile(r'<([^>]*)>[^<]*?\brel\s*=\s*"?(?:[^",;]*\s)?next\b', re.IGNORECASE)
_SIGN_OF_MORE = re.compile(r"(@?odata\.)?(next_?(link|href|url|page|cursor)?|has_?(more|next))")
_PAGING_TABLES = ("meta", "links", "paging", "pagination", "result")


class Envelope:
    """Paths are keys joined by dots; the empty one is the whole body."""

    def __init__(self, reply: Reply, body: bytes) -> None:
        self.url = reply.url
        self._body = body.removeprefix(codecs.BOM_UTF8)
        self._top = _members(self._body)
        link = _NEXT_LINK.search(reply.headers.get("Link", ""))
        self.next_link = link[1] if link else None

    def value(self, path: str) -> Any:
        found = _at(self._top, path)
        return None if found is None else msgspec.json.decode(found)

    def only_list(self) -> str:
        """The path of the rows, where the reply leaves no doubt about it."""
        lists = [key for key, value in self._top.items() if memoryview(value)[0] == ord("[")]
        if self._top and len(lists) != 1:
            raise Unreadable(f"It is not plain which list is the stock. {self._mend()}")
        return lists[0] if lists else ""

    def rows(self, path: str) -> list[Raw]:
        found = _at(self._top, path) if path else self._body
        try:
            return msgspec.json.decode(found or b"", type=list[Raw])
        except (ValueError, RecursionError):
            if not self._top:
                raise Unreadable("A page is truncated, or is not the JSON expected.") from None
            raise Unreadable(f'A page has no list at "{path}". {self._mend()}') from None

    def sign_of_more(self) -> str | None:
        if self.next_link:
            return "see its Link header"
        inner = [f"{t}.{key}" for t in _PAGING_TABLES for key in _members(self._top.get(t, b""))]
        for path in (*self._top, *inner):
            key = path if path in self._top else path.partition(".")[2]
            if _SIGN_OF_MORE.fullmatch(key.lower()) and self.value(path):
                return f'see "{path}"'
        return None

    def _mend(self) -> str:
        return f"The reply's keys are: {', '.join(self._top)}. Name the list in items."


def check_single(reply: Reply, snapshot: Snapshot) -> None:
    """Refuse a first page that was taken for the whole list: the rest would go to zero."""
    is_bare_list = snapshot.last_byte == b"]"
    body = b"" if is_bare_list or snapshot.size > MAX_BYTES else snapshot.path.read_bytes()
    if sign := Envelope(reply, body).sign_of_more():
        raise Unreadable(f"The reply is only the first page ({sign}). Set the source's paging.")


def _at(members: dict[str, Raw], path: str) -> Raw | None:
    """A key may itself hold dots, as OData's do."""
    key, _, rest = path.partition(".")
    if path not in members and key in members:
        return _at(_members(members[key]), rest)
    return members.get(path)


def _members(document: Raw | bytes) -> dict[str, Raw]:
    try:
        return msgspec.json.decode(document, type=dict[str, Raw])
    except (ValueError, RecursionError):
        return {}
