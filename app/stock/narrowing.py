"""Cuts a full read down to its changes, where it has the last one's rows in the same order.

That is the usual case, and it spares PostgreSQL the comparison of every row. The last read is kept
in Redis, and is believed only if PostgreSQL has its digest; otherwise the read goes on whole.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec
from redis import RedisError

from app.net.lock import redis
from app.sources.read import Read, Row

_FEWEST_ROWS, _MOST_ROWS = 5000, 150_000  # Fewer gain nothing, and more would cost memory.
_KEPT_FOR = timedelta(days=1)


class Narrowed(NamedTuple):
    read: Read
    left_out: int = 0
    digest: str | None = None
    """Of all the rows; store it with them."""


def narrow(source: str, read: Read, stored_digest: str | None) -> Narrowed:
    if read.coverage != "full":
        return Narrowed(read)
    rest = iter(read.rows)
    rows = list(islice(rest, _MOST_ROWS))
    if not _FEWEST_ROWS <= len(rows) < _MOST_ROWS:
        return Narrowed(replace(read, rows=chain(rows, rest)))

    packed = msgspec.msgpack.encode(rows)
    last: Any = None
    with suppress(RedisError):
        last = redis().set(f"stocksync:last-read:{source}", packed, ex=_KEPT_FOR, get=True)
    changes = _changes(rows, last) if last and _digest(last) == stored_digest else None
    if changes is None:
        return Narrowed(replace(read, rows=rows), digest=_digest(packed))
    narrowed = replace(read, rows=changes, coverage="changes")
    return Narrowed(narrowed, len(rows) - len(changes), _digest(packed))


def _changes(rows: list[Row], last: bytes) -> list[Row] | None:
    """None if a row came, went, moved, or became readable or not: other rows may hang on that."""
    before = msgspec.msgpack.decode(last, type=list[Row])
    if len(before) != len(rows):
        return None
    pairs = [(new, old) for new, old in zip(rows, before, strict=True) if new != old]
    if any(new[:2] != old[:2] or None in (new[2], old[2]) for new, old in pairs):
        return None
    return [new for new, _ in pairs]


def _digest(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()
