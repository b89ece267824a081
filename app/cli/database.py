"""`stocksync migrate`, `backup` and `restore`."""

import click

from app.db import migrations
from app.local.servers import running
from app.settings.home import database_url


@click.command()
def migrate() -> None:
    """Install the embedded servers where they are used, and bring the schema up to date."""
    with running():
        click.echo(f"The database is up to date (revision {migrations.revision(database_url())}).")
