"""`stocksync web`."""

import click

from app import logs
from app.local import servers
from app.settings.loading import current
from app.web.server import serve


@click.command()
@click.option("--flower", "with_flower", is_flag=True, help="Serve Flower too, as `run` does.")
def web(with_flower: bool) -> None:
    """Run the page alone, with /healthz, /metrics and POST /hooks/sync."""
    settings = current()
    logs.configure("WARNING")
    with servers.running(migrate=False):
        if with_flower:
            from app.local import flower

            flower.serve_beside(settings.flower)
        serve(settings.web.listen)
