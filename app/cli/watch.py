"""`stocksync watch`. Its imports are late: a container's health check runs it all day."""

import socket
from contextlib import suppress

import click

from app.health import passes


@click.command()
@click.option(
    "--worker",
    "program",
    metavar="NAME",
    help="Check one program of this host (a worker, beat or watchdog), and kill it if it is stuck.",
)
@click.option("--forget", "gone", metavar="NAME", help="Stop expecting a program that is gone.")
def watch(program: str | None, gone: str | None) -> None:
    """Run the watchdog: it judges health, sends the alerts and pings the dead-man URL."""
    if program and gone:
        raise click.UsageError("Give --worker or --forget, not both.")
    if program:
        if not passes.is_valid(program, socket.gethostname()):
            _check(program)
    elif gone:
        _forget(gone)
    else:
        _keep_watch()


def _keep_watch() -> None:
    from app import logs
    from app.health.watchdog import Watchdog
    from app.local import processes, servers, signals
    from app.settings.loading import current

    logs.configure()
    current()
    with signals.unwinding(), suppress(KeyboardInterrupt), servers.running(migrate=False):
        Watchdog(processes if processes.is_supervised() else None).run()


def _check(program: str) -> None:
    from app.health import containers
    from app.local import daemons
    from app.settings.loading import current

    try:
        containers.check(current(), program)
    except containers.Stuck as stuck:
        daemons.kill(daemons.family(stuck.process))
        raise


def _forget(name: str) -> None:
    from app.db.engine import transaction
    from app.health import roster
    from app.local import servers

    with servers.running(), transaction() as db:
        roster.forget(db, name)
    click.echo(f"{name} is no longer expected. If it works again, it is watched again.")
