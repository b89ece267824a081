"""The private folders of a home, its locks and its logs."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from app.errors import Problem
from app.redaction import redact

LOG_BYTES = 5_000_000
_TAIL_BYTES = 16_000
# The longest that a lock is held for good reason: a download, or migrating a large database.
_LOCK_SECONDS = 1800


def prepare(home: Path) -> None:
    """Make the home and its folders, for this user's eyes alone."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("run", "logs", "dumps"):
            (home / name).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise Problem(
            f"Cannot keep data in {home}: {error.strerror}. "
            "Set STOCKSYNC_HOME to a folder of your own."
        ) from None
    # Root would leave files and servers there that the owner can neither open nor stop.
    if (owner := (home / "run").stat().st_uid) != os.geteuid():
        raise Problem(
            f"{home} belongs to another user. Run this as its owner: sudo -u '#{owner}' ..."
        )


def try_lock(file: IO[str], *, shared: bool = False) -> bool:
    """Lock an open file until it is closed. The system frees the locks of a killed process."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(
    path: Path, *, shared: bool = False, seconds: float = _LOCK_SECONDS, busy: str | None = None
) -> Iterator[IO[str]]:
    """Hold a lock for the block, waiting for it that many seconds before raising `busy`."""
    give_up_at = time.monotonic() + seconds
    with path.open("a") as file:
        while not try_lock(file, shared=shared):
            if time.monotonic() > give_up_at:
                raise Problem(busy or f"Another stocksync command is stuck holding {path}. End it.")
            time.sleep(0.01)
        yield file


def log_file(home: Path, name: str) -> Path:
    return home / "logs" / f"{name}.log"


def tail(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return file.read().decode(errors="replace").splitlines()
    except FileNotFoundError:
        return []


def end_of(log: Path) -> str:
    """The last lines of a log, to close a message with."""
    return redact("\n  ".join([f"The end of {log}:", *tail(log)[-12:]]))
