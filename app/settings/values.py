"""The kinds of value that settings are made of."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
)

from app.redaction import protect

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*(ms|sec|min|s|m|h|d)\s*")


class Section(BaseModel):
    """A table of stocksync.toml. The docstring under a field is its line in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        validate_default=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


class Address(NamedTuple):
    host: str
    port: int


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if not text or _DURATION_PART.sub("", text):
        raise ValueError(f'"{value}" is not a duration; write it like "30s", "15m", "2h" or "1d"')
    parts = _DURATION_PART.findall(text)
    return timedelta(seconds=sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts))


def _parse_address(value: object) -> Address:
    if isinstance(value, Address):
        return value
    host, _, port = str(value).strip().rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f'"{value}" is not an address; write it like "127.0.0.1:8787"')
    return Address(host.strip("[]"), int(port))


def _above_zero(value: timedelta) -> timedelta:
    if not value:
        raise ValueError("must be longer than zero")
    return value


def _protected(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    if not value:
        raise ValueError("is empty")
    protect(value)
    return SecretStr(value)


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with http:// or https:// and name a host")
    protect(parts.password or "")
    return url


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Interval = Annotated[Duration, AfterValidator(_above_zero)]
Secret = Annotated[SecretStr, AfterValidator(_protected)]
Url = Annotated[str, AfterValidator(_web_address)]
Listen = Annotated[Address, BeforeValidator(_parse_address)]
LocalPath = Annotated[Path, AfterValidator(_beside_config)]
Count = Annotated[int, Field(ge=0, le=2_000_000_000)]
Text = Annotated[str, Field(min_length=1)]


def span(text: str) -> timedelta:
    """A default, written as it would be in the file."""
    return parse_duration(text)
