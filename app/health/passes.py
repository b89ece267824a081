"""A file for each program that is known to work, dated to when that knowledge runs out.

A container's health check runs all day. With a pass it need not load the settings or connect.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from app.settings.home import home


def issue(name: str, host: str, seconds: float) -> None:
    with suppress(OSError):  # Without one, the check only takes longer.
        path = _path(name, host)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (time.time(), time.time() + seconds))


def is_valid(name: str, host: str) -> bool:
    try:
        return _path(name, host).stat().st_mtime > time.time()
    except OSError:
        return False


def _path(name: str, host: str) -> Path:
    return home() / "passes" / f"{name.partition('@')[0]}@{host}".replace("/", "_")
