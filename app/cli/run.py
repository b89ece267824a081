import sys

import click

from app import logs
from app.cli.output import out
from app.local.service import service
from app.settings.home import home
from app.settings.loading import load
from app.settings.model import Settings


@click.command()
@click.option("--once", is_flag=True, help="Sync until nothing more can be sent, then stop.")
def run(once: bool) -> None:
    """Run everything on this machine: beat, two workers, the watchdog, the page and Flower."""
    settings = load()
    logs.configure("WARNING")
    if once:
        _run_once(settings)
        return
    with service(settings) as running:
        out.print("stocksync is running. Stop it with Ctrl-C.")
        for name, title in (("web", "Page"), ("flower", "Flower")):
            if name in running.addresses:
                out.print(f"{title + ':':8}{running.addresses[name]}")
        out.print(f"{'Logs:':8}{home() / 'logs'}")
        for gap in settings.alerts.gaps():
            out.print(gap, style="yellow")
        running.wait()


def _run_once(settings: Settings) -> None:
    # Imported here: a `run` that lasts for years has no use for them itself.
    from app.cli import following
    from app.health import vigil
    from app.stock import configuration

    configuration.check_tables(settings)
    with service(settings, once=True) as running:
        fine = following.follow(settings, following.ask(settings), running.check)
        vigil.conclude(settings)
    sys.exit(0 if fine else 1)
