"""Words a wrong setting for the person who typed it: the key, the cause and the mend."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Place = tuple[str | int, ...]

_CAUSES = {
    "missing": "is missing; add it",
    "string_type": "must be a text in quotes",
    "path_type": "must be a path in quotes",
    "string_too_short": "is empty",
    "too_short": "needs at least one entry",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number, in digits only",
    "int_from_float": "must be a whole number",
    "float_type": "must be a number",
    "float_parsing": "must be a number, with a dot before any fraction",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "list_type": 'must be a list: ["a", "b"] for values, [[double.brackets]] for tables',
    "dict_type": "must be a table: [single.brackets] above its keys, or { key = value }",
    "zoneinfo_str": 'is not a time zone; write it like "Europe/Moscow" or "Asia/Yekaterinburg"',
}
_CAUSES["model_type"] = _CAUSES["model_attributes_type"] = _CAUSES["dict_type"]

# What a line that TOML refuses looks like, and its mend. The first that fits is told.
_SLIPS = (
    (r"[“”„‘’«»]", 'it has curly quotes; type straight ones (")'),
    (r"[\u00a0\u2007\u200b\u202f\ufeff]", "it has a no-break or invisible space; type it again"),
    (r'"[^"]*\\', "a backslash is special in double quotes; use / or 'single quotes'"),
    (r"^\s*```", "remove the ``` lines that came with a pasted sample"),
    (r"^\s*(;|//)", "a comment starts with #"),
    (r"^\s*[\w-]+\s*:", "write it as key = value, with an equals sign"),
    (r"=\s*(True|False|TRUE|FALSE)\b", "write true and false in small letters"),
    (r"=\s*(#|$)", "the value is missing"),
    (r"^[^=]*=\s*[^\s\"'\[{]", 'a text or a duration needs "quotes", and a number digits only'),
    (r"^[^=\"']*[^\x00-\x7f]", 'a key with letters other than Latin needs "quotes"'),
    (r'^[^"]*("[^"]*"[^"]*)*"[^"]*$', "a quote is not closed"),
)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    spellings = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.strip().casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[close[0]] if close else None


def spelled(place: Place) -> str:
    """As TOML writes it; entries of a list are counted from 1."""
    text = ""
    for part in place:
        if isinstance(part, int):
            text += f"[{part + 1}]"
        else:
            text += f".{part}" if re.fullmatch(r"[\w$-]+", part) else f'."{part}"'
    return text.removeprefix(".")


def syntax_fault(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Never quotes the line, which may hold a secret."""
    lines = text.split("\n")
    cause, _, position = str(error).rpartition(" (at ")
    found = re.match(r"line (\d+)", position)
    number = int(found[1]) if found else len(text.rstrip().split("\n"))
    if re.match("Cannot (overwrite|declare|redefine|mutate)|Duplicate", cause):
        return f"line {number}: this key or table is set twice; keep one"
    mend = next((mend for looks, mend in _SLIPS if re.search(looks, lines[number - 1])), None)
    return f"line {number}: {mend or f'it is not valid TOML ({cause})'}"


def value_faults(error: ValidationError, model: type[BaseModel]) -> dict[Place, str]:
    faults: dict[Place, str] = {}
    misspelled = []
    for detail in error.errors(include_url=False):
        place, known = _follow(model, detail["loc"])
        if detail["type"] == "extra_forbidden":
            meant = nearest(str(place[-1]), known)
            misspelled.append((*place[:-1], meant))
            mend = f"did you mean {meant}?" if meant else f"the keys here are {', '.join(known)}"
            faults[place] = f"is not a known key; {mend}"
        elif detail["type"] == "model_attributes_type" and len(place) == 2:
            faults[place[:1]] = f"each needs a name; head it like [{place[0]}.main]"
        elif detail["type"].startswith("union_tag"):
            place, cause = _kind_fault(place, detail)
            faults[place] = cause
        else:
            faults.setdefault(place, _cause(detail))
    return {
        place: cause
        for place, cause in faults.items()
        if not (place in misspelled and cause == _CAUSES["missing"])
    }


def _kind_fault(place: Place, detail: ErrorDetails) -> tuple[Place, str]:
    table = detail["input"]
    if "kind" in table:
        return (*place, "kind"), _choice_fault(table["kind"], detail["ctx"]["expected_tags"])
    if typed := nearest("kind", table, cutoff=0.75):
        return (*place, typed), "is not a known key; did you mean kind?"
    return (*place, "kind"), "is missing; add it, or check the name in this table's heading"


def _choice_fault(typed: object, choices: str) -> str:
    known = re.findall("'([^']*)'", choices)
    meant = nearest(str(typed), known)
    return f"must be one of {', '.join(known)}" + (f'; did you mean "{meant}"?' if meant else "")


def _cause(detail: ErrorDetails) -> str:
    if detail["type"] == "literal_error":
        return _choice_fault(detail["input"], detail["ctx"]["expected"])
    plain = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return _CAUSES.get(detail["type"], plain)


def _follow(annotation: Any, location: Place) -> tuple[Place, list[str]]:
    """The place without the union tags that pydantic puts in, and the keys of its table."""
    place: Place = ()
    known: list[str] = []
    for part in location:
        choices = _choices(annotation)
        if len(choices) > 1:
            annotation = next((choice for choice in choices if part in _kinds(choice)), None)
        elif part != "[key]":
            place += (part,)
            if fields := _fields(choices[0]):
                known, annotation = list(fields), fields.get(str(part))
            else:
                annotation = (get_args(choices[0]) or [None])[-1]
    return place, known


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        members = [member for member in get_args(annotation) if member is not NoneType]
        return [choice for member in members for choice in _choices(member)]
    return [annotation]


def _fields(annotation: Any) -> dict[str, Any]:
    fields = getattr(annotation, "model_fields", {})
    return {field.alias or name: field.annotation for name, field in fields.items()}


def _kinds(annotation: Any) -> tuple[str, ...]:
    return get_args(_fields(annotation).get("kind"))
