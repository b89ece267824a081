"""`stocksync sandbox`."""

import signal
from contextlib import suppress

import click

from app.cli.invocation import invocation
from app.cli.output import err
from app.errors import Problem
from app.sandbox import Sandbox
from app.sandbox.shop import open_shop


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8790,
    show_default=True,
    help="On 127.0.0.1; 0 takes a free one.",
)
@click.option(
    "--skus",
    type=click.IntRange(1, 2_000_000),
    default=200,
    show_default=True,
    help="How many goods the shop has.",
)
def sandbox(port: int, skus: int) -> None:
    """Run stand-ins for the marketplaces, a WMS and Telegram, until Ctrl-C.

    A stocksync.toml that fits them goes to standard output, and all else to standard error.
    """
    try:
        stand_ins = Sandbox(port)
    except OSError as error:
        raise Problem(
            f"The sandbox cannot listen on port {port}: {error.strerror}. Give another with --port."
        ) from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), stand_ins:
        config = open_shop(stand_ins, skus)
        stand_ins.telegram.say("/start")
        stand_ins.telegram.on_message = lambda text: err.print(f"\nTelegram: {text}")
        click.echo(f"# stocksync.toml for the sandbox. Every key in it is made up.\n\n{config}")
        err.print(
            f"The sandbox is at {stand_ins.url}, with {skus:,} SKUs. Ctrl-C stops it.\n"
            f"  Set up:  {invocation(from_anywhere=True)} init --sandbox {stand_ins.url}\n"
            "           (in a second terminal; the printed config has the keys that it asks for)\n"
            f"  Look:    curl {stand_ins.url}/sandbox/\n"
            f'  Order:   curl {stand_ins.url}/sandbox/ozon/order -d \'{{"sku": "MUG-001"}}\'\n'
            f"  Sentry:  SENTRY_DSN={stand_ins.sentry.dsn}\n"
            "Telegram messages are printed here as they arrive."
        )
        while True:
            signal.pause()
