"""Writes tables as stocksync.toml, with a comment on each key that needs one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Table = dict[str, Any]
"""As in the config, but with a `Key` for each secret."""

_COMMENTS = {
    "language": "of alerts and the page: en or ru",
    "figure": "on_hand: what is on the shelf; free: less reserves",
    "order_lag": "when the source knows of an order",
    "alert_after": "no new export for this long: alert",
    "max_age": "an export older than this raises no figure",
    "from": "the source's warehouses to add up",
    "mode": "observe: write nothing; live: write stock",
    "dead_man_url": "pinged while syncing works",
}


@dataclass(frozen=True)
class Key:
    """A value that the config names by its variable."""

    variable: str
    value: str = field(repr=False)


def as_toml(tables: Table) -> str:
    return "".join(f"{line}\n" for line in _lines(tables, ()))


def _lines(table: Table, place: tuple[str, ...], heading: str = "[{}]") -> Iterator[str]:
    inner = {k: v for k, v in table.items() if isinstance(v, dict) or k == "warehouses"}
    if place and len(inner) < len(table):
        yield from ("", heading.format(".".join(place)))
    for name, value in table.items():
        if name not in inner:
            line = f"{name} = {_written(value)}"
            yield f"{line:<26}  # {_COMMENTS[name]}" if name in _COMMENTS else line
    for name, value in inner.items():
        if isinstance(value, dict):
            yield from _lines(value, (*place, name))
        else:
            for entry in value:
                yield from _lines(entry, (*place, name), "[[{}]]")


def _written(value: Any) -> str:
    match value:
        case Key(variable):
            return f'"${{{variable}}}"'
        case list():
            return f"[{', '.join(map(_written, value))}]"
    # TOML takes JSON's strings and numbers as they are, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f").replace("${", "$${")
