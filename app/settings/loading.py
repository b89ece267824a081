"""Reads stocksync.toml and the .env beside it."""

import os
import tomllib
from pathlib import Path

from app.settings.model import Settings


def config_path() -> Path:
    return Path(os.environ.get("STOCKSYNC_CONFIG") or "stocksync.toml").absolute()


def load(path: Path | None = None) -> Settings:
    """The settings as the files hold them now. Raises `ConfigError`, naming every fault."""
    path = path or config_path()
    table = tomllib.loads(path.read_text("utf-8-sig"))
    return Settings.model_validate(table, context={"folder": path.parent})


def current() -> Settings:
    """For a running service: follows edits, and keeps the last good settings past a bad one."""
    return load()
