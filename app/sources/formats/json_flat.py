"""The usual JSON: a bare list of flat records that all have the first one's keys.

As structs, a piece of the file at a time, it takes a fifth of the time that other JSON does.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from types import GenericAlias
from typing import Any, TextIO

import msgspec

from app.sources.formats.cells import Cells
from app.sources.formats.mappings import Mappings
from app.sources.formats.text import open_text

_PIECE = 32 * 1024
_FIRST_RECORD = re.compile(r"\s*\[\s*(\{[^{}\[]{1,2000}\})")


class _Unusual(Exception):
    """From here on it is other JSON, or none."""


def take(path: Path, encoding: str | None, mappings: Mappings) -> tuple[int, bool]:
    """Takes records for as long as they are usual. Returns how many, and whether that was all."""
    taken = 0
    with open_text(path, encoding) as file:
        try:
            for fields, batch in _batches(file):
                taken += mappings.take_values(len(batch), [fields], partial(_values, fields, batch))
        except _Unusual:
            return taken, False
    return taken, True


def _batches(file: TextIO) -> Iterator[tuple[dict[str, str], list[Any]]]:
    """Each comes with the field of its structs that holds each key."""
    text = file.read(_PIECE)
    if not (first := _FIRST_RECORD.match(text)):
        raise _Unusual
    try:
        fields = {key: f"field_{at}" for at, key in enumerate(json.loads(first[1]))}
        record = msgspec.defstruct(
            "Record",
            [(field, str | int | None) for field in fields.values()],
            rename={field: key for key, field in fields.items()},
            forbid_unknown_fields=True,
            gc=False,
        )
        decode = msgspec.json.Decoder(GenericAlias(list, record)).decode
        while more := file.read(_PIECE):
            # Cut anywhere but between two records, a piece is no JSON.
            piece, _, rest = text.rpartition("},")
            yield fields, decode(piece + "}]")
            text = f"[{rest}{more}"
        if not (last := decode(text)):  # The list ends with a comma.
            raise _Unusual
        yield fields, last
    except (ValueError, msgspec.DecodeError):
        raise _Unusual from None


def _values(fields: dict[str, str], records: list[Any], key: str) -> Cells:
    if key not in fields:  # Only an earlier page had it.
        return [None] * len(records)
    return list(map(attrgetter(fields[key]), records))
