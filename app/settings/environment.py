"""Variables from the real environment, or else from the .env beside the config file."""

import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from app.errors import ConfigError

_CURLY_QUOTES = tuple("“”„‘’«»")


class Dotenv(NamedTuple):
    values: dict[str, str]
    faults: list[tuple[str, str]]
    """For each line that cannot be read: its text, and a message that does not quote it."""

    def require_whole(self) -> None:
        if self.faults:
            raise ConfigError("\n".join(message for _, message in self.faults))


def config_path() -> Path:
    return Path(os.environ.get("STOCKSYNC_CONFIG") or "stocksync.toml").expanduser().absolute()


def dotenv_path(config: Path) -> Path:
    return config.with_name(".env")


def environment(name: str) -> str | None:
    """The variable's value now, or None where it is unset or empty. Needs no config file.

    A broken line of .env raises `ConfigError` only where it was meant to set this variable.
    """
    if value := os.environ.get(name):
        return value
    dotenv = read_dotenv(dotenv_path(config_path()))
    for text, message in dotenv.faults:
        if name in text:
            raise ConfigError(message)
    return dotenv.values.get(name) or None


def read_dotenv(path: Path) -> Dotenv:
    """Values are taken as written: a `$` in a password starts no substitution."""
    dotenv = Dotenv({}, [])
    try:
        # A comment in another encoding must not hide DATABASE_URL from a running service.
        text = path.read_text("utf-8-sig", errors="replace")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):  # A virtualenv, perhaps.
        return dotenv
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise ConfigError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.")

    from dotenv.parser import parse_stream

    for entry in parse_stream(io.StringIO(text)):
        if entry.key is None and not entry.error:
            continue
        if fault := _fault(entry.key, entry.value):
            written = entry.original.string
            line = entry.original.line + written.removesuffix(written.lstrip()).count("\n")
            dotenv.faults.append((written, f"{path}, line {line}: {fault}."))
        else:
            dotenv.values[str(entry.key)] = str(entry.value)
    return dotenv


def _fault(name: str | None, value: str | None) -> str | None:
    if name is None or value is None:
        return "write it as NAME=value, and close any quote that it opens"
    if "\ufffd" in name + value:
        return "it is not UTF-8 text; save the file with the encoding UTF-8"
    if not re.fullmatch(r"[\w.-]+", name):
        return "a name holds only letters, digits and underscores"
    if value.startswith(_CURLY_QUOTES) and value.endswith(_CURLY_QUOTES):
        return f"the value of {name} stands in curly quotes; remove them"
    return None
