"""JSON: a list of records, bare or inside objects. A small body is decoded whole, for speed."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from operator import attrgetter
from pathlib import Path
from types import GenericAlias
from typing import Any

import msgspec

from app.settings.sources import Columns
from app.sources.formats import limits
from app.sources.formats.cells import Cells
from app.sources.formats.collector import batched
from app.sources.formats.heading import heads_the_sku
from app.sources.formats.mappings import Mappings
from app.sources.formats.text import open_text
from app.sources.formats.wording import listed, quoted, truncated
from app.sources.read import Mend, Unreadable

_WHOLE_BYTES = 8 * limits.MB
_WHOLE_VALUES = 550_000
_FIRST_RECORD = re.compile(r"\s*\[\s*(\{[^{}\[]{1,2000}\})")


def read(path: Path, options: Columns, items: str | None, mappings: Mappings) -> int:
    text = _small_text(path, options.encoding)
    if text is None:
        from app.sources.formats import json_stream

        at = _choose(json_stream.outline(path, options.encoding), options, items)
        return sum(map(mappings.take, json_stream.batches(path, options.encoding, at)))
    if not items and (flat := _decode_flat(text)):
        fields, records = flat
        return sum(
            mappings.take_values(len(batch), [fields], partial(_values, fields, batch))
            for batch in batched(records)
        )
    lists = dict(_lists_in(_decode(text)))
    keys = {at: _keys(found[0]) if found else None for at, found in lists.items()}
    return sum(map(mappings.take, batched(lists[_choose(keys, options, items)])))


def _small_text(path: Path, encoding: str | None) -> str | None:
    if path.stat().st_size > _WHOLE_BYTES:
        return None
    with open_text(path, encoding) as file:
        text = file.read()
    return text if text.count(",") + text.count("{") <= _WHOLE_VALUES else None


def _decode_flat(text: str) -> tuple[dict[str, str], list[Any]] | None:
    """A bare list of flat records with the first one's keys, and the field that holds each key.

    This is the usual reply, and as structs it takes a third of the time and memory of dicts.
    """
    if not (first := _FIRST_RECORD.match(text)):
        return None
    try:
        fields = {key: f"field_{at}" for at, key in enumerate(json.loads(first[1]))}
        record = msgspec.defstruct(
            "Record",
            [(field, str | int | None) for field in fields.values()],
            rename={field: key for key, field in fields.items()},
            forbid_unknown_fields=True,
            gc=False,
        )
        return fields, msgspec.json.decode(text, type=GenericAlias(list, record))
    except (ValueError, msgspec.DecodeError):
        return None


def _values(fields: dict[str, str], records: list[Any], key: str) -> Cells:
    if key not in fields:  # Only an earlier page had it.
        return [None] * len(records)
    return list(map(attrgetter(fields[key]), records))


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
