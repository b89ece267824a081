"""Reads stocksync.toml and the .env beside it."""

import contextlib
import tomllib
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from app.errors import ConfigError
from app.redaction import redact
from app.settings import last_good
from app.settings.environment import config_path, dotenv_path, read_dotenv
from app.settings.faults import spelled, syntax_fault, value_faults
from app.settings.last_good import Written
from app.settings.model import Settings
from app.settings.substitution import Substitution


class _Seen(NamedTuple):
    stamps: object
    settings: Settings | None
    fault: str | None


_seen: dict[Path, _Seen] = {}


def load(path: Path | None = None) -> Settings:
    """The settings as the files hold them now. Raises `ConfigError`, naming every fault."""
    path = (path or config_path()).absolute()
    return _build(path, _read(path))[0]


def current() -> Settings:
    """For a running service: follows edits, and keeps the last good settings past a bad one.

    While the files are unchanged it costs two stat calls and returns the same object.
    """
    seen = _look()
    if seen.settings is None:
        raise ConfigError(seen.fault)
    return seen.settings


def current_fault() -> str | None:
    """What is wrong with the files as they are now, while `current` does without them."""
    return _look().fault


def _look() -> _Seen:
    path = config_path()
    stamps = _stamp(path), _stamp(dotenv_path(path))
    before = _seen.get(path)
    if before and before.stamps == stamps:
        return before
    try:
        settings, written = _build(path, _read(path))
    except ConfigError as error:
        seen = _Seen(stamps, _recalled(path, before), str(error))
    else:
        last_good.keep(path, written)
        seen = _Seen(stamps, settings, None)
    _seen[path] = seen
    return seen


def _recalled(path: Path, before: _Seen | None) -> Settings | None:
    """The copy comes first: another process may have seen a good edit that this one missed."""
    if written := last_good.recall(path):
        with contextlib.suppress(ConfigError):
            return _build(path, written)[0]
    return before.settings if before else None


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(path: Path) -> Written:
    try:
        toml = path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(
            f"There is no {path}. Write one with `stocksync init`, "
            "or name yours in STOCKSYNC_CONFIG."
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    dotenv = read_dotenv(dotenv_path(path))
    dotenv.require_whole()
    return Written(toml, dotenv.values)


def _build(path: Path, written: Written) -> tuple[Settings, Written]:
    """Also gives what they were made from, less the variables that they do not use."""
    try:
        table = tomllib.loads(written.toml)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}, {syntax_fault(error, written.toml)}.") from None
    if not table:
        raise ConfigError(f"{path} holds no settings. Write them with `stocksync init`.")

    substitution = Substitution(written.dotenv)
    table = substitution.fill(table)
    faults = substitution.faults
    try:
        settings = Settings.model_validate(table, context={"folder": path.parent})
    except ValidationError as error:
        faults = value_faults(error, Settings) | faults
    if faults:
        lines = [
            f"{spelled(place)}: {cause}" if place else cause for place, cause in faults.items()
        ]
        raise ConfigError(redact("\n  ".join([f"{path} needs mending:", *lines])))
    return settings, Written(written.toml, substitution.taken)
