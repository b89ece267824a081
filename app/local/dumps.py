"""Dumps of the embedded database, and putting one back."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from app.db import migrations
from app.errors import Problem
from app.ledger.doubt import MAYBE_OVERWRITTEN
from app.local.installation import executable
from app.local.postgres import DATABASE, Postgres
from app.settings.private_files import replacing

_KEPT = 5
_SIGNATURE = b"PGDMP"
_INCOMING, _OUTGOING = f"{DATABASE}_incoming", f"{DATABASE}_outgoing"

# The marketplaces have moved on since the dump. So no figure counts as confirmed, and every job
# is behind, which holds writes back until sources and orders have been read again.
_FORGET_THE_PRESENT = f"""
    UPDATE listings SET {MAYBE_OVERWRITTEN} WHERE desired IS NOT NULL AND NOT adopting;
    UPDATE jobs SET alive_at = NULL
"""
_SWAP = f"""
    SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
    WHERE datname IN ('{DATABASE}', '{_INCOMING}');
    ALTER DATABASE {DATABASE} RENAME TO {_OUTGOING};
    ALTER DATABASE {_INCOMING} RENAME TO {DATABASE}
"""


def dump(postgres: Postgres, target: Path) -> None:
    """Write the database as of one moment. The file is private, and appears whole or not at all."""
    try:
        if target.exists() and not _is_dump(target):
            raise Problem(f"{target} exists and is not a dump, so it is left alone. Name another.")
        with replacing(target) as draft:
            _client(postgres, "pg_dump", "--format=custom", f"--file={draft}", DATABASE)
    except OSError as error:
        raise Problem(f"Cannot write {target}: {error.strerror}.") from None


def keep(postgres: Postgres, reason: str) -> Path:
    """Dump into the home, before a change. The last few such dumps are kept."""
    folder = postgres.home / "dumps"
    target = folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S.%f}-before-{reason}.dump"
    dump(postgres, target)
    for old in sorted(folder.glob(f"*-before-{reason}.dump"))[:-_KEPT]:
        old.unlink()
    return target


def restore(postgres: Postgres, source: Path) -> Path | None:
    """Replace the database, and return a dump of the one replaced, unless that was empty.

    The dump is loaded beside the database, which is swapped for it in one transaction at the end.
    """
    _drop_spares(postgres)
    try:
        _load_beside(postgres, source)
        replaced = keep(postgres, "restore") if migrations.revision(postgres.url) else None
        _sql(postgres, "postgres", _SWAP)
    finally:
        _drop_spares(postgres)
    return replaced


def _load_beside(postgres: Postgres, source: Path) -> None:
    try:
        if not _is_dump(source):
            raise Problem("It is not a dump that `stocksync backup` made.")
        _sql(postgres, "postgres", f"CREATE DATABASE {_INCOMING}")
        flags = ["--single-transaction", "--no-owner", "--no-privileges", f"--dbname={_INCOMING}"]
        _client(postgres, "pg_restore", *flags, str(source.absolute()))
        revision = migrations.revision(postgres.url.removesuffix(DATABASE) + _INCOMING)
        if revision not in migrations.known_revisions():
            raise Problem("It is from a newer stocksync." if revision else "It is not stocksync's.")
        _sql(postgres, _INCOMING, _FORGET_THE_PRESENT)
        _sql(postgres, _INCOMING, "ANALYZE")
    except Problem as problem:
        raise Problem(f"Cannot restore {source}. {problem}\nThe database is as it was.") from None


def _is_dump(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _drop_spares(postgres: Postgres) -> None:
    for name in (_INCOMING, _OUTGOING):
        _sql(postgres, "postgres", f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def _sql(postgres: Postgres, database: str, statements: str) -> None:
    """Several statements run as one transaction."""
    _client(postgres, "psql", "--no-psqlrc", f"--dbname={database}", f"--command={statements}")


def _client(postgres: Postgres, program: str, *arguments: str) -> None:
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
