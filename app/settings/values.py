"""The kinds of value that settings are made of."""

import re
from datetime import time, timedelta
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import unquote, unquote_plus, urlsplit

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
_LONGEST = timedelta(days=36500)
_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|sig|hash", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*\d)[\w.~+/=-]{16,}", re.ASCII)
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")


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
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f'"{value}" is too long; the most is "{_LONGEST.days}d"')
    return timedelta(seconds=seconds)


def parse_interval(value: object) -> timedelta:
    if not (duration := parse_duration(value)):
        raise ValueError("must be longer than zero")
    return duration


def write_duration(duration: timedelta) -> str:
    """As `parse_duration` reads it, in the largest unit that fits."""
    for unit in "dhms":
        count, rest = divmod(duration, timedelta(seconds=_UNIT_SECONDS[unit]))
        if not rest and (count or unit == "s"):
            return f"{count}{unit}"
    return f"{duration // timedelta(milliseconds=1)}ms"


def parse_time_of_day(text: str) -> time | None:
    found = re.fullmatch(r"([01]?\d|2[0-3])[:.]([0-5]\d)", text.strip())
    return time(int(found[1]), int(found[2])) if found else None


def protect_if_secret(name: str, value: str) -> None:
    """For values of no declared kind: masking them all would garble warehouse names and such."""
    if _SECRET_NAME.search(name) or _OPAQUE.fullmatch(value):
        protect(value)


def protect_url(url: str) -> None:
    """Have the password and the keys in an address masked, as written and as they are meant."""
    parts = urlsplit(url)
    protect(parts.password or "")
    protect(unquote(parts.password or ""))
    for pair in parts.query.split("&"):
        name, _, value = pair.partition("=")
        protect_if_secret(name, value)
        protect_if_secret(name, unquote_plus(value))


def _parse_address(value: object) -> Address:
    if isinstance(value, Address):
        return value
    host, _, port = str(value).strip().rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f'"{value}" is not an address; write it like "127.0.0.1:8787"')
    return Address(host.strip("[]"), int(port))


def _no_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number, not true or false")
    return value


def _protected(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    if not value:
        raise ValueError("is empty")
    protect(value)
    return SecretStr(value)


def _protected_after_scheme(header: SecretStr) -> SecretStr:
    """A service that quotes a token back leaves out the "Bearer" before it."""
    protect(header.get_secret_value().partition(" ")[2].strip())
    return header


def _address(url: str, schemes: tuple[str, ...]) -> str:
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ValueError(
            "has no valid host and port; in a password, write / as %2F, # as %23 and ? as %3F"
        ) from None
    if parts.scheme not in schemes or not parts.hostname:
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ValueError(f"must start with {starts} and name a host")
    protect_url(url)
    return url


def beside_config(path: Path, info: ValidationInfo) -> Path:
    text = str(path)
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(
            "has a backslash, which double quotes turn into another character; "
            'write it with forward slashes, like "exports/new.csv"'
        )
    if re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        raise ValueError(
            "is a Windows path; give the file's place on the machine that runs stocksync, "
            'like "exports/stock.xlsx"'
        )
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        return folder / Path(text.strip().replace("\\", "/")).expanduser()
    except RuntimeError:
        raise ValueError("starts with ~ but names no user's home folder") from None


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Interval = Annotated[timedelta, BeforeValidator(parse_interval)]
Secret = Annotated[SecretStr, AfterValidator(_protected)]
Header = Annotated[Secret, AfterValidator(_protected_after_scheme)]
Url = Annotated[str, AfterValidator(lambda url: _address(url, ("http", "https")))]
Proxy = Annotated[str, AfterValidator(lambda url: _address(url, _PROXY_SCHEMES))]
Listen = Annotated[Address, BeforeValidator(_parse_address)]
LocalPath = Annotated[Path, AfterValidator(beside_config)]
Count = Annotated[int, Field(ge=0, le=2_000_000_000), BeforeValidator(_no_switch)]
Text = Annotated[str, Field(min_length=1)]


def span(text: str) -> timedelta:
    """A default, written as it would be in the file."""
    return parse_duration(text)
