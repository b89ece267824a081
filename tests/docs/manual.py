"""The manual's samples and commands, handed to the tests that try them.

A test module takes what it tries when it is imported, with `sample`, `samples`, `typed` or
`commands`. What none has taken is `untried`.
"""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]

_FENCED = re.compile(r"^ *(```+|~~~+)([^\n]*)\n(.*?)^ *\1$", re.M | re.S)
_PROGRAMS = "stocksync|celery|docker|python3?|pip|uv|git|curl|ssh|sudo|systemctl|journalctl"
_COMMAND = re.compile(rf"(?:{_PROGRAMS}|bin/\w+) .+")


class Block(NamedTuple):
    page: str
    language: str
    text: str

    @property
    def parts(self):
        """A shell block may be tried a line at a time, and any other only as a whole."""
        if self.language != "sh":
            return {self.text}
        return {_bare(line) for line in self.text.splitlines()} - {""}


def _bare(line):
    return re.sub(r"^bin/(?=stocksync)|(^| +)#.*", "", line).strip()


def _blocks():
    for page in PAGES:
        text = page.read_text()
        for _, language, body in _FENCED.findall(text):
            yield Block(page.stem, language, textwrap.dedent(body))
        for span in re.findall(r"`([^`]+)`", _FENCED.sub("", text)):
            if _COMMAND.fullmatch(span := " ".join(span.split())):
                yield Block(page.stem, "sh", span)


_BLOCKS = list(_blocks())
_LINES = sorted({line for block in _BLOCKS if block.language == "sh" for line in block.parts})
_taken = set()


def samples(language):
    found = [block for block in _BLOCKS if block.language == language]
    _taken.update(*(block.parts for block in found))
    return found


def sample(page, words):
    """The text of the one block on that page that has these words."""
    found = [block for block in _BLOCKS if block.page == page and words in block.text]
    assert len(found) == 1, f"{len(found)} blocks of {page}.md have {words!r}"
    _taken.update(found[0].parts)
    return found[0].text


def commands(pattern):
    """Each command that matches, from blocks and from sentences, without its comment."""
    found = [line for line in _LINES if re.fullmatch(pattern, line)]
    assert found, f"The manual has no command like {pattern!r}"
    _taken.update(found)
    return found


def typed(pattern):
    """The one command that matches, on however many pages it stands."""
    (line,) = commands(pattern)
    return line


def arguments(line):
    return shlex.split(line)[1:]


def replaced(text, replacements):
    """With a test's own addresses and paths for the manual's, each of which must be there."""
    for theirs, ours in replacements.items():
        assert theirs in text, theirs
        text = text.replace(theirs, str(ours))
    return text


def untried():
    return sorted((block.page, part) for block in _BLOCKS for part in block.parts - _taken)
