"""Batches put aside on disk, so that memory does not grow with the file."""

import os
import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Generic, TypeVar

from app.sources.read import Unreadable

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Its file has no name, so it goes with the spool or the process, however they end."""

    def __init__(self) -> None:
        self._shelves: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def __bool__(self) -> bool:
        return any(self._shelves.values())

    def __iter__(self) -> Iterator[Item]:
        return self.shelf(0)

    def put(self, batch: list[Item], shelf: int = 0) -> None:
        start = self._file.tell()
        try:
            self._shelves[shelf].append((self._file.write(pickle.dumps(batch)), start))
            self._file.flush()
        except OSError as error:
            raise Unreadable(
                f"A read this large needs room in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some, or name another folder in TMPDIR."
            ) from None

    def shelf(self, shelf: int) -> Iterator[Item]:
        for size, start in self._shelves[shelf]:
            yield from pickle.loads(os.pread(self._file.fileno(), size, start))

    @cached_property
    def _file(self) -> IO[bytes]:
        return scratch_file(self)


def scratch_file(owner: object) -> IO[bytes]:
    """A temporary file that lasts as long as its owner."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file
