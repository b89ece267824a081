"""The PostgreSQL and Redis programs, fetched from conda-forge once and shared by all homes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from app.errors import Problem
from app.local.daemons import is_root
from app.local.files import locked

POSTGRES_MAJOR = 18
_REDIS_MAJOR = 8


def executable(name: str) -> Path:
    """The path of one of the servers' programs, which are installed if this is their first use."""
    prefix = _cache() / f"postgresql-{POSTGRES_MAJOR}-redis-{_REDIS_MAJOR}"
    if not (prefix / "installed").exists():
        _install(prefix)
    return prefix / "bin" / name


def _cache() -> Path:
    if is_root():
        # The servers run as another user, who cannot enter root's own folders.
        return Path("/var/cache/stocksync")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stocksync"


def _install(prefix: Path) -> None:
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        prefix.parent.chmod(0o755)
    except OSError as error:
        raise Problem(
            f"Cannot install PostgreSQL and Redis in {prefix.parent}: {error.strerror}."
        ) from None
    with locked(prefix.parent / "install.lock"):
        if (prefix / "installed").exists():
            return
        print(
            f"Installing PostgreSQL and Redis in {prefix.parent} (once, about 200 MB)...",
            file=sys.stderr,
        )
        # In a process of its own, so that the installer's memory is given back.
        fetch = [sys.executable, "-P", "-m", "app.local.download", str(prefix)]
        specs = [f"postgresql {POSTGRES_MAJOR}.*", f"redis-server {_REDIS_MAJOR}.*"]
        shutil.rmtree(prefix, ignore_errors=True)
        if subprocess.run([*fetch, *specs], stdout=sys.__stderr__, umask=0o022).returncode:
            raise Problem(
                "PostgreSQL and Redis could not be installed. Check the connection and the free "
                "disk space and try again, or set DATABASE_URL and REDIS_URL to your own servers."
            )
        os.sync()
        (prefix / "installed").touch()
