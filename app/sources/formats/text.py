"""Opens a file as text. The encoding is never guessed."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from app.sources.formats.wording import quoted, setting
from app.sources.read import Mend, Unreadable


def codec(encoding: str | None) -> str:
    try:
        "a".encode(name := codecs.lookup(encoding or "utf-8").name)
    except (LookupError, ValueError):
        mend = Mend("encoding", f"For Windows-1251, use {setting('encoding', 'cp1251')}.")
        raise Unreadable(f"There is no encoding {quoted(encoding or '')}.", mend) from None
    return "utf-8-sig" if name == "utf-8" else name


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    try:
        with path.open(encoding=codec(encoding), newline="") as file:
            yield file
    except UnicodeError as error:
        raise wrong_encoding(f"The text is not {encoding or 'UTF-8'}, or is truncated") from error


def wrong_encoding(problem: str) -> Unreadable:
    advice = (
        f"Name its encoding with {setting('encoding', 'cp1251')}. "
        '1C and Excel write cp1251, or utf-16 as "Unicode text".'
    )
    return Unreadable(f"{problem}.", Mend("encoding", advice))
