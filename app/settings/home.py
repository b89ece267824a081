"""The home folder, and the addresses of PostgreSQL and Redis."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from app.errors import ConfigError, Problem
from app.redaction import protect
from app.settings.environment import config_path, environment

_POSTGRES_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg2")
_REDIS_SCHEMES = ("redis", "rediss")


def home() -> Path:
    """Where the embedded servers' data and the logs lie. The folder may not exist yet.

    By default it is beside the config, so that two shops, or a shop and a trial against the
    sandbox, never share a ledger by accident.
    """
    if exported := os.environ.get("STOCKSYNC_HOME"):
        return Path(exported).expanduser().absolute()
    return config_path().parent / Path(environment("STOCKSYNC_HOME") or ".stocksync").expanduser()


def url_file(folder: Path, server: str) -> Path:
    """Where a home records the URL of one of its embedded servers."""
    return folder / f"{server}.url"


def database_url() -> str:
    """The user's PostgreSQL, else the embedded one, as a URL for SQLAlchemy."""
    url = _url("DATABASE_URL", "postgres", _POSTGRES_SCHEMES)
    return f"postgresql+psycopg2://{url.partition('://')[2]}"


def redis_url() -> str:
    """The user's Redis, else the embedded one."""
    return _url("REDIS_URL", "redis", _REDIS_SCHEMES)


def _url(variable: str, server: str, schemes: tuple[str, ...]) -> str:
    url = (environment(variable) or _recorded_url(variable, server)).strip()
    wrong = ConfigError(
        f"{variable} is not a URL like {schemes[0]}://user:password@host:port/database. "
        "In a password, write / as %2F, # as %23, ? as %3F and @ as %40."
    )
    try:
        parts = urlsplit(url)
        if parts.scheme not in schemes or parts.port == 0 or parts.netloc.count("@") > 1:
            raise wrong
    except ValueError:
        raise wrong from None
    protect(parts.password or "")
    protect(unquote(parts.password or ""))
    return url


def _recorded_url(variable: str, server: str) -> str:
    try:
        return url_file(home(), server).read_text()
    except FileNotFoundError:
        raise Problem(
            f"{variable} is not set, and {home()} has no embedded servers yet. "
            f"Start them with: stocksync run (or set {variable} to a server of your own)."
        ) from None
    except OSError as error:
        raise Problem(
            f"Cannot read {error.filename}: {error.strerror}. "
            "Run stocksync as the user who owns that folder."
        ) from None
