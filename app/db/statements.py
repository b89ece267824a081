"""Turns SQL with `:name` parameters into what the driver takes, once for each statement."""

import hashlib
import re
from collections import namedtuple
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

_PARAMETER = re.compile(r"(?<![:\w\\]):([A-Za-z_]\w*)")
_TYPES: Mapping[type, str] = {
    bool: "boolean",
    int: "bigint",
    float: "float8",
    str: "text",
    datetime: "timestamptz",
    timedelta: "interval",
}


class Prepared(NamedTuple):
    prepare: str
    execute: str


@lru_cache(maxsize=1024)
def plain(sql: str) -> str:
    return _PARAMETER.sub(r"%(\1)s", sql.replace("%", "%%"))


def prepared(sql: str, parameters: Mapping[str, object]) -> Prepared:
    """For the server to plan once. A list must be CAST where it is first used."""
    return _prepared(sql, tuple(parameters), tuple(map(type, parameters.values())))


@lru_cache(maxsize=1024)
def _prepared(sql: str, names: tuple[str, ...], types: tuple[type, ...]) -> Prepared:
    given, mentioned = dict(zip(names, types, strict=True)), _PARAMETER.findall(sql)
    # A None has no type to declare, so it is written into the statement.
    used = [name for name in dict.fromkeys(mentioned) if given[name] is not type(None)]
    numbers = {name: f"${number}" for number, name in enumerate(used, 1)}
    body = _PARAMETER.sub(lambda match: numbers.get(match[1], "NULL"), sql)
    declared = ", ".join(_TYPES.get(given[name], "unknown") for name in used)
    values = ", ".join(f"%({name})s" for name in used)
    title = f"s{hashlib.sha256(f'{declared}{body}'.encode()).hexdigest()[:24]}"
    if not used:
        return Prepared(f"PREPARE {title} AS {body}", f"EXECUTE {title}")
    return Prepared(f"PREPARE {title} ({declared}) AS {body}", f"EXECUTE {title} ({values})")


@lru_cache(maxsize=1024)
def record_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Record", columns, rename=True)
