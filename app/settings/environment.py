"""Variables from the real environment, or else from the .env beside the config file."""

import io
import os
from pathlib import Path

from app.errors import ConfigError


def config_path() -> Path:
    return Path(os.environ.get("STOCKSYNC_CONFIG") or "stocksync.toml").expanduser().absolute()


def dotenv_path(config: Path) -> Path:
    return config.with_name(".env")


def environment(name: str) -> str | None:
    """The variable's value now, or None where it is unset or empty. Needs no config file."""
    return os.environ.get(name) or read_dotenv(dotenv_path(config_path())).get(name) or None


def read_dotenv(path: Path) -> dict[str, str]:
    """Values are taken as written: a `$` in a password starts no substitution."""
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for line in parse_stream(io.StringIO(read_text(path))):
        if line.key and line.value is not None:
            values[line.key] = line.value
    return values


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
