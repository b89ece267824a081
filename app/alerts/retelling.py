"""Puts a stored error into the language being spoken.

An error is worded once, in English, and reaches its readers as text in a table. So the phrases of
errors.po are looked for in that text. What none of them fits stays as it is: an outside service's
own words, or a rare detail.
"""

import re
from functools import cache, partial
from string import Formatter

from app.alerts.wording import shortened, spoken
from app.translation import translations

DOMAIN = "errors"

_NUMBER, _TEXT = r"\d+(?:[.,]\d+)*", r".{1,400}?"


def retold(error: str, most: int = 400) -> str:
    """As one line of at most that many characters."""
    line = shortened(error, 2 * most)
    for pattern, replacement in _phrases(spoken()):
        line = pattern.sub(partial(_unless_quoted, replacement), line)
    return shortened(line, most)


def _unless_quoted(replacement: str, found: re.Match[str]) -> str:
    """Between quotes stands a user's own text: a SKU, a header or a sheet."""
    quotes = len(re.findall('["«»]', found.string[: found.start()]))
    return found[0] if quotes % 2 else found.expand(replacement)


@cache
def _phrases(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The longest first, since a short phrase may be a part of a long one."""
    known = translations(DOMAIN, language)
    return [
        (_pattern(phrase), re.sub(r"{(\w+)}", r"\\g<\1>", known[phrase]))
        for phrase in sorted(known, key=len, reverse=True)
    ]


def _pattern(phrase: str) -> re.Pattern[str]:
    parts = []
    for words, field, *_ in Formatter().parse(phrase):
        parts.append(re.escape(words))
        if field:
            parts.append(f"(?P<{field}>{_NUMBER if field.endswith('number') else _TEXT})")
    # Nor is the start or the end of a file's name retold.
    return re.compile(rf"(?<![\w/]){''.join(parts)}(?!\.?\w)")
