"""`stocksync demo`."""

import sys
from datetime import timedelta

import click

from app import logs
from app.cli.invocation import invocation
from app.cli.narration import Narration
from app.cli.output import out
from app.local.demo.clock import Clock
from app.local.demo.shop import Shop
from app.local.demo.stage import SILENCE_SECONDS, SYNC_SECONDS, staged
from app.local.demo.story import Story, backlog_for
from app.local.installation import executable
from app.sandbox import Sandbox
from app.settings.values import parse_duration

_OPENING = f"""\
This is the real service (PostgreSQL, Redis, beat, two workers, the watchdog) against \
stand-ins for a warehouse, three marketplaces and Telegram. None of your data is touched.

Ozon's stand-in keeps its real limits; the other two have none. Timers are shortened for \
the demo: above all, a sync every {SYNC_SECONDS} s (normally 30 s), and an alarm after \
{SILENCE_SECONDS} s of silence (normally 45 s).
"""


@click.command()
@click.option(
    "--for",
    "length",
    type=parse_duration,
    default="2m",
    show_default=True,
    metavar="TIME",
    help="It ends within this time: a shorter demo tells what fits, a longer one goes on trading.",
)
def demo(length: timedelta) -> None:
    """Show the real stack at work against the sandbox, in a temporary home.

    It ends by comparing the marketplaces with what they should show, and exits 1 on a fault.
    """
    logs.configure("ERROR")
    out.print(_OPENING, soft_wrap=not out.is_terminal)
    seconds, right = length.total_seconds(), True
    try:
        executable("postgres")  # Installing the servers is no part of the demo's time.
        clock = Clock(seconds)
        with Sandbox() as sandbox:
            shop = Shop(sandbox, backlog_for(seconds))
            with staged(sandbox, shop) as service:
                narration = Narration(shop, service.addresses, clock)
                story = Story(shop, sandbox.telegram, service, clock, narration.say)
                with narration.live():
                    right = story.tell(4 if out.is_terminal and seconds > 90 else 0)
    except KeyboardInterrupt:
        out.print()
    out.print(f"Nothing is left behind. For your own shop: {invocation()} init")
    sys.exit(0 if right else 1)
