"""Gets an answer: from its flag, else from the person, else, with no questions, the default."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from app.channels.protocol import Finding
from app.cli.findings import print_finding
from app.cli.output import out
from app.errors import ConfigError, Problem
from app.redaction import protect
from app.settings.writing import Key
from app.setup import keys

T = TypeVar("T")

_QUOTES = ('""', "''", "“”", "«»", "‘’")


class Asker:
    def __init__(self, flags: Mapping[str, Any], *, interactive: bool) -> None:
        self.interactive = interactive
        self._flags = {name: value for name, value in flags.items() if value not in (None, ())}

    def given(self, flag: str) -> Any:
        """A flag answers once, so that a wrong one is asked for like any other wrong answer."""
        return self._flags.pop(flag, None)

    def topic(self, title: str) -> None:
        out.print(f"\n{title}", style="bold")

    def explain(self, text: str) -> None:
        if self.interactive:
            out.print(text, soft_wrap=False)

    def complain(self, problem: Problem) -> None:
        """Before asking again. With no questions it raises."""
        if not self.interactive:
            raise problem
        print_finding(Finding("error", str(problem)))

    def until_right(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except Problem as problem:
                self.complain(problem)

    def text(self, flag: str, question: str, default: str | None = None) -> str:
        """With the default "", it may be left empty."""
        if (given := self.given(flag)) is not None:
            return str(given).strip()
        if self.interactive:
            return self._typed(question, default)
        if default is None:
            raise ConfigError(f"{question}? Say it with --{flag.replace('_', '-')}.")
        return default

    def choose(self, flag: str, question: str, options: Mapping[str, str], default: str) -> str:
        """`options` are values and what they mean. A flag gives a value; a person, a number."""
        if (given := self.given(flag)) is not None or not self.interactive:
            return str(given or default)

        def one() -> str:
            chosen, *more = self._picked("Number", options, default)
            if more:
                raise Problem("Choose only one.")
            return chosen

        self._list(question, options)
        return self.until_right(one)

    def choose_some(self, question: str, options: Mapping[str, str], default: str) -> list[str]:
        self._list(question, options)
        return self.until_right(lambda: self._picked("Numbers, such as 1 or 1,2", options, default))

    def confirm(self, question: str, *, default: bool) -> bool:
        return click.confirm(question, default=default) if self.interactive else default

    def key(
        self, variable: str, question: str, *, optional: bool = False, hidden: bool = True
    ) -> Key | None:
        """Typed, or taken from the environment or .env. None only if it is `optional`."""
        known = keys.known(variable)
        if not self.interactive:
            if not (known or optional):
                raise ConfigError(f"{question} is needed. Export {variable}, or put it in .env.")
            key = known
        elif known and self.confirm(f"{question}: take it from {known.variable}?", default=True):
            key = known
        else:
            remarks = ["hidden"] * hidden + ["Enter to skip"] * optional
            prompt = f"{question} ({'; '.join(remarks)})" if remarks else question
            typed = self._typed(prompt, "" if optional else None, hidden=hidden)
            # A password may really stand in quotes.
            value = typed if "PASSWORD" in variable else unquoted(typed)
            key = Key(variable, value) if value else None
        if key and hidden:
            protect(key.value)
        return key

    def _typed(self, question: str, default: str | None, *, hidden: bool = False) -> str:
        while True:
            answer: str = click.prompt(
                question,
                default=default,
                show_default=bool(default),
                hide_input=hidden and sys.stdin.isatty(),
            ).strip()
            if not sys.stdin.isatty():
                click.echo()
            if re.search(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", answer):
                self.complain(Problem("That holds an arrow key or a broken letter. Type it again."))
            elif answer or default is not None:
                return answer or default or ""

    def _list(self, question: str, options: Mapping[str, str]) -> None:
        self.explain(question)
        for number, meaning in enumerate(options.values(), 1):
            self.explain(f"  {number}. {meaning}")

    def _picked(self, prompt: str, options: Mapping[str, str], default: str) -> list[str]:
        numbered = {str(number): value for number, value in enumerate(options, 1)}
        by_word = {value.casefold(): value for value in options} | numbered
        usual = next((number for number, value in numbered.items() if value == default), None)
        answer = unquoted(self._typed(prompt, usual)).casefold()
        words = [answer] if answer in by_word else re.findall(r"[^\s,;.]+", answer)
        if not words or not by_word.keys() >= {*words}:
            raise Problem(f"Type a number from 1 to {len(options)}.")
        return list(dict.fromkeys(by_word[word] for word in words))


def unquoted(text: str) -> str:
    """File managers and mail put quotes around what is copied."""
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _QUOTES else text
