"""The table of texts that an xlsx workbook's cells point into."""

import os
import re
from array import array
from collections.abc import Iterable

from app.sources.formats import limits
from app.sources.formats.markup import Element, name_of
from app.sources.formats.spool import scratch_file

_BYTES_IN_MEMORY = 8 * limits.MB
_BYTES_PER_TEXT = 80
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")


def rich_text(item: Element) -> str:
    """The text of its runs, without phonetic hints."""
    text = ""
    for part in item:
        name = name_of(part)
        if name == "t":
            text += part.text or ""
        elif name == "r":
            text += part.findtext("{*}t") or ""
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


class SharedStrings:
    """A million SKUs and their names outgrow a worker, so only the first stay in memory."""

    def __init__(self, items: Iterable[Element]) -> None:
        texts = map(rich_text, items)
        self._first: list[str] = []
        size = 0
        for text in texts:
            self._first.append(text)
            if (size := size + _BYTES_PER_TEXT + 2 * len(text)) > _BYTES_IN_MEMORY:
                break
        self._file = scratch_file(self)
        self._ends = array("I", [0])
        for count, text in enumerate(texts, len(self._first) + 1):
            limits.check_count(count, limits.WORKBOOK_TEXTS, "different texts")
            self._ends.append(self._ends[-1] + self._file.write(text.encode()))
        self._file.flush()

    def __getitem__(self, index: int) -> str:
        if index < len(self._first):
            return self._first[index]
        index -= len(self._first)
        start, end = self._ends[index], self._ends[index + 1]
        return os.pread(self._file.fileno(), end - start, start).decode()
