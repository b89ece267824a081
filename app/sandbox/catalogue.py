"""A list of goods that is paged at the cost of a page, however long it is."""

from collections.abc import Iterable
from itertools import islice

_FIRST_NUMBER = 100_001


class Catalogue:
    """Each name keeps its number for good; a page starts after a number."""

    def __init__(self) -> None:
        self.archived: set[str] = set()
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._removed: set[str] = set()

    def __contains__(self, name: object) -> bool:
        return name in self._numbers and name not in self._removed

    def __len__(self) -> int:
        return len(self._names) - len(self._removed)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            self._removed.discard(name)
            self.archived.discard(name)
            if name not in self._numbers:
                self._numbers[name] = _FIRST_NUMBER + len(self._names)
                self._names.append(name)

    def remove(self, name: str) -> None:
        self._removed.add(name)
        self.archived.discard(name)

    def knows(self, name: str) -> bool:
        """Whether it was ever listed."""
        return name in self._numbers

    def number(self, name: str) -> int:
        return self._numbers[name]

    def name(self, number: int) -> str | None:
        index = number - _FIRST_NUMBER
        return self._names[index] if 0 <= index < len(self._names) else None

    def page(self, after: int, limit: int, *, archived: bool | None = False) -> list[str]:
        """With `archived` None, both those in the archive and those out of it."""
        if archived:
            later = (name for name in self.archived if self._numbers[name] > after)
            return sorted(later, key=self.number)[:limit]
        hidden = () if archived is None else self.archived
        indexes = range(max(0, after + 1 - _FIRST_NUMBER), len(self._names))
        names = (self._names[index] for index in indexes)
        return list(islice((n for n in names if n not in self._removed and n not in hidden), limit))
