"""JSON that is too large to decode whole."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import ijson

from app.sources.formats import limits
from app.sources.formats.text import open_text
from app.sources.formats.wording import truncated

_BLOCK = 32 * 1024
_DEEPEST = 1_000
_MOST_VALUES = 500_000
_ENDLESS_NUMBER = b"0" * 2_000
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def outline(path: Path, encoding: str | None) -> dict[str, list[str] | None]:
    """The first record's keys in each list of an object. A bare list needs no looking into."""
    events = chain.from_iterable(_parse(_blocks(path, encoding), ijson.parse_coro, guarded=True))
    lists: dict[str, list[str] | None] = {}
    for at, event, _ in events:
        if event == "start_array":
            if not at:
                return {"": None}
            lists[at] = _first_keys(events, at)
            limits.check_count(len(lists), limits.COLUMNS, "lists")
    return lists


def batches(path: Path, encoding: str | None, at: str) -> Iterator[list[Any]]:
    """The records of a list that `outline` found."""
    prefix = f"{at}.item" if at else "item"
    return _parse(_blocks(path, encoding), ijson.items_coro, prefix, guarded=not at)


def _parse(
    blocks: Iterator[bytes], coroutine: Callable[..., Any], *prefix: str, guarded: bool
) -> Iterator[list[Any]]:
    """What each block gives. If `guarded`, blocks that give nothing count as one record."""
    found = ijson.sendable_list()
    parser = coroutine(found, *prefix)
    pending = 0
    for block in chain(blocks, [b""]):
        try:
            if block:
                parser.send(block)
            else:
                parser.close()
        except (ijson.JSONError, ArithmeticError, ValueError) as error:
            raise truncated("JSON", str(error).partition("\n")[0]) from None
        pending = pending + len(block) if guarded and not found else 0
        limits.check_size(pending, limits.RECORD_BYTES, "A record")
        yield found[:]
        found.clear()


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


def _first_keys(events: Iterator[tuple[str, str, Any]], at: str) -> list[str] | None:
    """Goes to the end of the list just opened, checking that each record could be held."""
    keys: list[str] = []
    record, in_first, size, empty = f"{at}.item", True, 0, True
    for inner, event, value in events:
        if inner == at:
            break
        empty = False
        if inner != record:
            limits.check_count(size := size + 1, _MOST_VALUES, "values in one record")
        elif event != "map_key":
            size, in_first = 0, in_first and event == "start_map"
        elif in_first:
            keys.append(value)
    return None if empty else keys
