"""Cuts a full read down to its changes, where it has the last one's rows in the same order.

That is the usual case, and it spares PostgreSQL the comparison of every row. The last read is kept
in Redis, and is believed only if PostgreSQL has its digest; otherwise the read goes on whole.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import compress
from operator import itemgetter, ne
from typing import Any, NamedTuple

from msgspec import Struct, msgpack
from redis import RedisError

from app.net.lock import redis
from app.sources.read import Blocks, Read, Row

_FEWEST_ROWS = 5000  # Fewer gain nothing.
_MOST_CHANGES = 100_000  # They are held in memory.
_KEPT_FOR = timedelta(days=1)


class Narrowed(NamedTuple):
    read: Read
    left_out: int = 0
    digest: str | None = None
    """Of all the rows; store it with them."""


class _Outline(Struct):
    """A read in about a byte a row."""

    rows: int
    names: bytes
    """The digest of its warehouses and SKUs, in their order."""
    figures: list[bytes]
    """Those of each block."""


def narrow(source: str, read: Read, stored_digest: str | None) -> Narrowed:
    if read.coverage != "full" or not isinstance(read.rows, Blocks):
        return Narrowed(read)
    outline = _outline(read.rows)
    if outline.rows < _FEWEST_ROWS:
        return Narrowed(read)

    packed = msgpack.encode(outline)
    last: Any = None
    with suppress(RedisError):
        last = redis().set(f"stocksync:last-read:{source}", packed, ex=_KEPT_FOR, get=True)
    changes = None
    if last and _digest(last) == stored_digest:
        changes = _changes(read.rows, outline, msgpack.decode(last, type=_Outline))
    if changes is None:
        return Narrowed(read, digest=_digest(packed))
    narrowed = replace(read, rows=changes, coverage="changes")
    return Narrowed(narrowed, outline.rows - len(changes), _digest(packed))


def _outline(rows: Blocks) -> _Outline:
    count, names, figures = 0, hashlib.sha256(), []
    for warehouse, block in rows.blocks:
        count += len(block)
        names.update("\0".join([warehouse, "\n".join(block), ""]).encode())
        figures.append(msgpack.encode(list(block.values())))
    return _Outline(count, names.digest(), figures)


def _changes(rows: Blocks, outline: _Outline, last: _Outline) -> list[Row] | None:
    """None if a row came, went, moved, or became readable or not: other rows may hang on that."""
    if outline.names != last.names:
        return None
    changes: list[Row] = []
    for (warehouse, block), packed in zip(rows.blocks, last.figures, strict=True):
        before = msgpack.decode(packed)
        differs = list(map(ne, block.values(), before))
        for sku, old in zip(compress(block, differs), compress(before, differs), strict=True):
            if None in (block[sku], old) or len(changes) == _MOST_CHANGES:
                return None
            changes.append((warehouse, sku, block[sku]))
    return sorted(changes, key=itemgetter(1))  # As the stock's index has them.


def _digest(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()
