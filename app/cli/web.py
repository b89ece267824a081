"""`stocksync web`."""

import click

from app import logs
from app.local import servers
from app.settings.loading import current
from app.web.server import serve


@click.command()
def web() -> None:
    """Run the page alone, with /healthz, /metrics and POST /hooks/sync."""
    settings = current()
    logs.configure("WARNING")
    with servers.running(migrate=False):
        serve(settings.web.listen)
