"""A local copy of what a source gave. Its digest tells an unchanged source before any parsing."""

import contextlib
import functools
import hashlib
import shutil
import tempfile
import time
from pathlib import Path
from typing import Self

from app.sources.formats import limits
from app.sources.read import Unreadable

_PREFIX = "stocksync-snapshot-"
_ABANDONED_SECONDS = 3600


class Snapshot:
    """A temporary file that only its owner can read, removed on leaving."""

    def __init__(self, name: str) -> None:
        _sweep()
        self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX)
        self.path = Path(self._folder.name, name)
        self._file = self.path.open("wb")
        self._hash = hashlib.sha256()
        self.size = 0
        self.last_byte = b""

    def write(self, data: bytes, /) -> None:
        self.size += len(data)
        limits.check_size(self.size, limits.FILE_BYTES, self.path.name)
        self._hash.update(data)
        self.last_byte = data[-1:] or self.last_byte
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Unreadable(
                f"No copy of the stock could be kept in {tempfile.gettempdir()}: "
                f"{error.strerror}. Make room there, or name another folder in TMPDIR."
            ) from None

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()
        with contextlib.suppress(OSError):  # A full disk has been reported by `write`.
            self._file.close()


@functools.cache
def _sweep() -> None:
    """Once a process: remove what a killed one left, or such copies would fill the disk."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
