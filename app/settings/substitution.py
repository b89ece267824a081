"""Fills in `${NAME}`. It runs on the parsed file, so a value stays text whatever it holds."""

import os
import re
from collections.abc import Mapping
from typing import Any

from app.settings.faults import Place, nearest
from app.settings.values import protect_if_secret

_REFERENCE = re.compile(r"\$\$\{|\$\{\s*([\w.-]+)\s*\}|\$\{")
_OTHER_SPELLING = re.compile(r"(?:Bearer )?(?:\$(\w+)|%(\w+)%|\$\((\w+)\)|\{+(\w+)\}+)")


class Substitution:
    def __init__(self, dotenv: Mapping[str, str]) -> None:
        self._dotenv = dotenv
        self.taken: dict[str, str] = {}
        """The variables that came from .env."""
        self.faults: dict[Place, str] = {}

    def fill(self, value: Any, place: Place = ()) -> Any:
        match value:
            case dict():
                return {key: self.fill(inner, (*place, key)) for key, inner in value.items()}
            case list():
                return [self.fill(inner, (*place, index)) for index, inner in enumerate(value)]
            case str():
                self._check_spelling(value, place)
                return _REFERENCE.sub(lambda found: self._value(found, place), value)
        return value

    def _check_spelling(self, text: str, place: Place) -> None:
        if other := _OTHER_SPELLING.fullmatch(text):
            name = "".join(other.groups(""))
            if name in self._dotenv or name in os.environ:
                self.faults[place] = f"to take the variable {name}, write ${{{name}}}"

    def _value(self, found: re.Match[str], place: Place) -> str:
        name = found[1]
        if found[0] == "$${":
            return "${"
        if name is None:
            self.faults[place] = "write a variable as ${NAME}, or $${ for these very characters"
            return found[0]
        if not (value := os.environ.get(name, "")):
            value = self.taken[name] = self._dotenv.get(name, "")
        if not value.strip():
            self.faults[place] = self._unset(name)
        protect_if_secret(name, value.strip())
        return value

    def _unset(self, name: str) -> str:
        if name in self._dotenv:
            return f"{name} is empty; give it a value in .env"
        similar = nearest(name, self._dotenv, cutoff=0.85)
        hint = f" (it has {similar})" if similar else ""
        return f"{name} is not set; add the line {name}=... to the .env beside this file{hint}"
