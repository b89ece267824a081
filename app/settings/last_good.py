"""A copy of the last settings that loaded, for a process that starts after a broken edit."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from app.errors import Problem
from app.settings.home import home
from app.settings.private_files import write_private


class Written(NamedTuple):
    """All that settings are made from, apart from the real environment."""

    toml: str
    dotenv: dict[str, str]


def keep(config: Path, written: Written) -> None:
    """Does nothing where the home cannot be written: the settings in memory still serve."""
    if recall(config) == written:
        return
    with contextlib.suppress(OSError, Problem):
        copy = _copy_of(config)
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(copy, json.dumps(written))


def recall(config: Path) -> Written | None:
    try:
        return Written(*json.loads(_copy_of(config).read_bytes()))
    except (OSError, Problem, ValueError):
        return None


def _copy_of(config: Path) -> Path:
    return home() / f"last-good-{hashlib.sha256(os.fsencode(config)).hexdigest()[:12]}.json"
