"""Brings the schema up to date, leaving a way back."""

import sys

from app.db import migrations
from app.db.engine import DatabaseDown
from app.errors import Problem
from app.local import dumps
from app.local.files import locked
from app.local.postgres import Postgres
from app.settings.home import database_url


def update(embedded: Postgres | None) -> None:
    """Migrate if there is a need. The embedded database is dumped first, unless it is new."""
    url = database_url()
    try:
        if migrations.is_current(url):
            return
        if not embedded:
            migrations.upgrade(url)
            return
        with locked(embedded.home / "run" / "schema.lock"):
            if migrations.is_current(url):
                return
            if migrations.revision(url):
                dump = dumps.keep(embedded, "migration")
                print(f"Updating the database. As it was, it is kept in {dump}", file=sys.stderr)
            migrations.upgrade(url)
    except DatabaseDown as error:
        mend = f"See {embedded.log}" if embedded else "Check that server and DATABASE_URL."
        raise Problem(f"{error}\n{mend}") from None
