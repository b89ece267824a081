"""JSON: a list of records, bare or inside objects. A small body is decoded whole, for speed."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from app.settings.sources import Columns
from app.sources.formats import json_flat, limits
from app.sources.formats.collector import batched
from app.sources.formats.heading import heads_the_sku
from app.sources.formats.mappings import Mappings
from app.sources.formats.text import open_text
from app.sources.formats.wording import listed, quoted, truncated
from app.sources.read import Mend, Unreadable

_WHOLE_BYTES = 8 * limits.MB
_WHOLE_VALUES = 550_000


def read(path: Path, options: Columns, items: str | None, mappings: Mappings) -> int:
    taken, whole = (0, False) if items else json_flat.take(path, options.encoding, mappings)
    if whole:
        return taken
    count = 0
    for batch in _batches(path, options, items):
        mappings.take(batch[max(taken - count, 0) :])
        count += len(batch)
    return count


def _batches(path: Path, options: Columns, items: str | None) -> Iterator[list[Any]]:
    text = _small_text(path, options.encoding)
    if text is None:
        from app.sources.formats import json_stream

        at = _choose(json_stream.outline(path, options.encoding), options, items)
        return json_stream.batches(path, options.encoding, at)
    lists = dict(_lists_in(_decode(text)))
    keys = {at: _keys(found[0]) if found else None for at, found in lists.items()}
    return batched(lists[_choose(keys, options, items)])


def _small_text(path: Path, encoding: str | None) -> str | None:
    if path.stat().st_size > _WHOLE_BYTES:
        return None
    with open_text(path, encoding) as file:
        text = file.read()
    return text if text.count(",") + text.count("{") <= _WHOLE_VALUES else None


def _decode(text: str) -> object:
    try:
        try:
            return msgspec.json.Decoder(float_hook=Decimal).decode(text)
        except msgspec.DecodeError:
            # Slower, but it names the line, and one NaN or broken emoji costs only its record.
            return json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise truncated("JSON", str(error)) from None


def _lists_in(body: object) -> Iterator[tuple[str, list[Any]]]:
    waiting = [("", body)]
    for at, value in waiting:
        if isinstance(value, list):
            yield at, value
        elif isinstance(value, dict):
            waiting += ((f"{at}.{key}" if at else key, inner) for key, inner in value.items())


def _keys(record: object) -> list[str]:
    return list(record) if isinstance(record, dict) else []


def _choose(lists: dict[str, list[str] | None], options: Columns, items: str | None) -> str:
    """`lists` has each one's dotted path, and its first record's keys, or None if it is empty."""
    if items in lists:
        return items
    filled = {at: keys for at, keys in lists.items() if keys is not None}
    first_step = (options.sku or "").partition(".")[0]
    stock = [
        at
        for at, keys in filled.items()
        if any(key == first_step or heads_the_sku(key, options) for key in keys)
    ]
    found = stock or list(filled) or list(lists)[:1]
    if len(found) == 1 and not items:
        return found[0]
    if not lists:
        raise Unreadable(
            'The JSON holds no list of records. Stock looks like [{"sku": "A-1", "quantity": 5}].'
        )
    problem = f"no list at {quoted(items)}" if items else "several lists"
    line = f"items = {quoted(found[0])}" if found[0] else "no items line"
    raise Unreadable(
        f"The JSON has {problem}; its lists are {listed(at or '(the top)' for at in lists)}.",
        Mend("items", f"Choose the stock with {line} under [sources.NAME].", list(lists)),
    )
