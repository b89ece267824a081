"""Keeps secrets in the .env beside the config. It only ever adds lines."""

import os
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from app.errors import ConfigError
from app.settings.environment import environment, read_dotenv
from app.settings.writing import Key


def known(variable: str) -> Key | None:
    """The exported one, else the last that was kept under this name."""
    names = [variable] if os.environ.get(variable) else takewhile(environment, _names(variable))
    found = [Key(name, environment(name) or "") for name in names]
    return found[-1] if found else None


def keep(path: Path, key: Key) -> Key:
    """Where its variable holds another value, which a service may be using, it gets the next."""
    kept = read_dotenv(path).values
    name = next(
        name
        for name in _names(key.variable)
        if {kept.get(name), os.environ.get(name)} <= {None, "", key.value}
    )
    try:
        path.touch(0o600)
        path.chmod(0o600)
        if kept.get(name) != key.value:
            unfinished = path.read_bytes()[-1:] not in (b"", b"\n")
            escaped = key.value.replace("\\", "\\\\").replace("'", "\\'")
            with path.open("a", encoding="utf-8") as file:
                file.write("\n" * unfinished + f"{name}='{escaped}'\n")
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
    return Key(name, key.value)


def _names(variable: str) -> Iterator[str]:
    return (f"{variable}_{number}" if number > 1 else variable for number in count(1))
