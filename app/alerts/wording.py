"""Puts a sentence into the language being spoken, and figures and times into the sentence."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from app.translation import catalogue

DOMAIN = "alerts"

_language = ContextVar("language", default="en")


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def spoken() -> str:
    return _language.get()


def _(sentence: str, /, **fields: object) -> str:
    """A whole number gets its thousands marked, so pass an id as text."""
    translated = catalogue(DOMAIN, spoken()).gettext(sentence)
    return translated.format_map({name: spelled(value) for name, value in fields.items()})


def shortened(text: str, most: int = 400) -> str:
    """Outside text, fit to stand in a line."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def some(names: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(shortened(name, 60) for name in names[:most])
    return f"{shown}, …" if len(names) > most else shown


def spelled(value: object) -> object:
    """A duration or a whole number, as text in the language being spoken."""
    if isinstance(value, timedelta):
        return _duration(max(value.total_seconds(), 0))
    if isinstance(value, int):
        return f"{value:,}".replace(",", "," if spoken() == "en" else "\u00a0")
    return value


def _duration(seconds: float) -> str:
    if seconds < 120:
        return _("{count} s", count=round(seconds))
    if seconds < 120 * 60:
        return _("{count} min", count=round(seconds / 60))
    if seconds < 48 * 3600:
        return _("{count} h", count=round(seconds / 3600))
    return _("{count} days", count=round(seconds / 86400))
