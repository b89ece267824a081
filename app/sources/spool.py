"""A local copy of what a source gave. Its digest tells an unchanged source before any parsing."""

import contextlib
import hashlib
import tempfile
from pathlib import Path
from typing import Self

from app.sources.read import Unreadable

MAX_BYTES = 2**30


class Spool:
    """A temporary file that only its owner can read, removed on leaving."""

    def __init__(self, name: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="stocksync-")
        self.path = Path(self._folder.name, name)
        self._file = self.path.open("wb")
        self._hash = hashlib.sha256()
        self.size = 0
        self.last_byte = b""

    def write(self, data: bytes, /) -> None:
        self.size += len(data)
        check_size(self.path.name, self.size)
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


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(
            f"{name} is larger than the limit of {MAX_BYTES / 2**20:.4g} MiB. "
            "Export only the SKU, the warehouse and the quantity."
        )
