"""`stocksync migrate`, `backup` and `restore`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from app.db import migrations
from app.errors import Problem
from app.local import dumps
from app.local.servers import Servers, running
from app.local.service import sole_use
from app.settings.home import database_url, home


@click.command()
def migrate() -> None:
    """Install the embedded servers where they are used, and bring the schema up to date."""
    with running():
        click.echo(f"The database is up to date (revision {migrations.revision(database_url())}).")


@click.command()
@click.argument("target", type=click.Path(path_type=Path), default=".")
def backup(target: Path) -> None:
    """Dump the embedded database to TARGET: a file, or a folder to put a dated file in.

    The service may be running.
    """
    servers = _with_embedded_database(instead="pg_dump")
    if target.is_dir():
        target /= f"stocksync-{datetime.now(UTC):%Y%m%d-%H%M%S}.dump"
    with servers.in_use():
        if not servers.postgres.data.exists():
            raise Problem(f"{home()} has no database. Check STOCKSYNC_CONFIG and STOCKSYNC_HOME.")
        servers.postgres.start()
        dumps.dump(servers.postgres, target)
    click.echo(f"Saved the database to {target}")


@click.command()
@click.argument("dump", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(dump: Path) -> None:
    """Replace the embedded database with DUMP, keeping a dump of what it replaces."""
    servers = _with_embedded_database(instead="pg_restore")
    with sole_use(servers, busy="stocksync is running. Stop it, then restore."):
        servers.postgres.start()
        replaced = dumps.restore(servers.postgres, dump)
    click.echo(f"Restored {dump}. The next run reads everything afresh and sends every figure.")
    if replaced:
        click.echo(f"The database that it replaced is kept in {replaced}")


def _with_embedded_database(*, instead: str) -> Servers:
    servers = Servers(home())
    if servers.postgres not in servers.needed():
        raise Problem(
            "This is for the embedded database, and DATABASE_URL names a server of your own. "
            f"Use that server's {instead}."
        )
    return servers
