"""JSON: a list of records, bare or inside objects. A small body is decoded whole, for speed."""

import json
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from app.settings.sources import Columns
from app.sources.formats import limits
from app.sources.formats.collector import batched
from app.sources.formats.heading import heads_the_sku
from app.sources.formats.text import open_text
from app.sources.formats.wording import listed, quoted, truncated
from app.sources.read import Unreadable

_WHOLE_BYTES = 8 * limits.MB
_WHOLE_VALUES = 550_000
_DEEPEST = 1_000
_ENDLESS_NUMBER = b"0" * 2_000
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_BLOCK = 64 * 1024

_Lists = dict[str, list[str] | None]
"""The dotted path of each list, and the keys of its first record; None if it is empty."""


def batches(path: Path, options: Columns, items: str | None) -> Iterator[Sequence[Any]]:
    if path.stat().st_size <= _WHOLE_BYTES:
        with open_text(path, options.encoding) as file:
            text = file.read()
        if text.count(",") + text.count("{") <= _WHOLE_VALUES:
            lists = dict(_lists_in(_decode(text)))
            keys = {at: _keys(found[0]) if found else None for at, found in lists.items()}
            return batched(lists[_choose(keys, options, items)])
    return _stream(path, options, items)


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


def _choose(lists: _Lists, options: Columns, items: str | None) -> str:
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
    mend = f"items = {quoted(found[0])}" if found[0] else "no items line"
    raise Unreadable(
        f"The JSON has {problem}; its lists are {listed(at or '(the top)' for at in lists)}. "
        f"Choose the stock with {mend} under [sources.NAME]."
    )


def _stream(path: Path, options: Columns, items: str | None) -> Iterator[Sequence[Any]]:
    import ijson

    def parse(coroutine: Callable[..., Any], *prefix: str, guarded: bool) -> Iterator[list[Any]]:
        """What each block gives. If `guarded`, blocks that give nothing count as one record."""
        found = ijson.sendable_list()
        parser = coroutine(found, *prefix)
        pending = 0
        for block in chain(_blocks(path, options.encoding), [b""]):
            try:
                parser.send(block) if block else parser.close()
            except (ijson.JSONError, ArithmeticError, ValueError) as error:
                raise truncated("JSON", str(error).partition("\n")[0]) from None
            pending = pending + len(block) if guarded and not found else 0
            limits.check_size(pending, limits.RECORD_BYTES, "A record")
            yield found[:]
            found.clear()

    events = chain.from_iterable(parse(ijson.parse_coro, guarded=True))
    at = _choose(_outline(events), options, items)
    return parse(ijson.items_coro, f"{at}.item" if at else "item", guarded=not at)


def _blocks(path: Path, encoding: str | None) -> Iterator[bytes]:
    with open_text(path, encoding) as file:
        while block := file.read(_BLOCK):
            # ijson's memory grows with the square of the depth, and a number too long for
            # Python's int crashes the process.
            opened = sum(map(block.count, "[{")) - sum(map(block.count, "]}"))
            limits.check_count(opened, _DEEPEST, "levels of nesting")
            encoded = block.encode()
            if _ENDLESS_NUMBER in encoded.translate(_DIGITS_AS_ZEROS):
                raise truncated("JSON", "it holds a number of thousands of digits")
            yield encoded


def _outline(events: Iterator[tuple[str, str, Any]]) -> _Lists:
    """Goes through an object to its end. A bare list needs no looking into."""
    lists: _Lists = {}
    for at, event, _ in events:
        if event == "start_array":
            lists[at] = _first_keys(events, at) if at else None
            limits.check_count(len(lists), limits.COLUMNS, "lists")
            if not at:
                break
    return lists


def _first_keys(events: Iterator[tuple[str, str, Any]], at: str) -> list[str] | None:
    """Goes to the end of the list just opened, checking that each record could be held."""
    keys: list[str] = []
    record, in_first, size, empty = f"{at}.item", True, 0, True
    for inner, event, value in events:
        if inner == at:
            break
        empty = False
        if inner != record:
            limits.check_count(size := size + 1, _WHOLE_VALUES, "values in one record")
        elif event != "map_key":
            size, in_first = 0, in_first and event == "start_map"
        elif in_first:
            keys.append(value)
    return None if empty else keys
