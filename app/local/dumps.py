"""Dumps of the embedded database, and putting one back."""

import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from app.errors import Problem
from app.local.installation import executable
from app.local.postgres import DATABASE, Postgres

_KEPT = 5


def dump(postgres: Postgres, target: Path) -> None:
    """Write the database as of one moment. The file is private, and appears whole or not at all."""
    try:
        with NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.") as draft:
            client(postgres, "pg_dump", "--format=custom", f"--file={draft.name}", DATABASE)
            os.link(draft.name, target)
    except OSError as error:
        raise Problem(f"Cannot write {target}: {error.strerror}.") from None


def keep(postgres: Postgres, reason: str) -> Path:
    """Dump into the home, before a change. The last few such dumps are kept."""
    folder = postgres.home / "dumps"
    target = folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S.%f}-{reason}.dump"
    dump(postgres, target)
    for old in sorted(folder.glob("*-before-*.dump"))[:-_KEPT]:
        old.unlink()
    return target


def client(postgres: Postgres, program: str, *arguments: str) -> str:
    url = urlsplit(postgres.url)
    connection = {
        "PGHOST": url.hostname,
        "PGPORT": url.port,
        "PGUSER": url.username,
        "PGPASSWORD": url.password,
        "PGCONNECT_TIMEOUT": 10,
    }
    done = subprocess.run(
        [executable(program), *arguments],
        env={name: str(value) for name, value in connection.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise Problem(done.stderr.strip())
    return done.stdout
