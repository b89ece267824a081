"""`stocksync init`."""

import sys
from pathlib import Path
from typing import Any

import click

from app.cli import options
from app.cli.interview.alerts import ask_alerts
from app.cli.interview.asking import Asker
from app.cli.interview.channels import ask_channels
from app.cli.interview.ending import finish
from app.cli.interview.shop import ask_shop
from app.cli.interview.source import ask_source
from app.cli.invocation import invocation
from app.cli.output import err
from app.errors import ConfigError
from app.settings.environment import config_path
from app.setup.draft import Draft

_SECRETS = """\b
Secrets are never flags. They come from the environment or from .env:
  the source     SOURCE_TOKEN, SOURCE_PASSWORD or MOYSKLAD_TOKEN
  the channels   OZON_CLIENT_ID, OZON_API_KEY, WB_TOKEN, YANDEX_API_KEY
  alerts         TELEGRAM_TOKEN, ALERT_URL, DEAD_MAN_URL (each optional)
For an address with a key in it, give --source '${NAME}'."""


@click.command(epilog=_SECRETS)
@click.option("--source", metavar="PLACE", help="A file, pattern, URL, database URL, or moysklad.")
@click.option("--query", metavar="SQL", help="For a database: gives sku and quantity.")
@click.option("--user", metavar="NAME", help="For an address that asks for a password.")
@options.columns
@click.option("--items", metavar="PATH", help="Where the list stands in a JSON reply.")
@click.option(
    "--from", "from_", metavar="NAME", multiple=True, help="A source warehouse to add up."
)
@click.option("--figure", type=click.Choice(["on_hand", "free"]), help="What the quantity means.")
@click.option("--order-lag", metavar="LAG", help='When the source knows of an order: "next 10:00".')
@click.option("--export-every", metavar="TIME", help="How often the export is renewed: 1h.")
@click.option(
    "--channel",
    metavar="KIND[:IDS]",
    multiple=True,
    help="ozon, wildberries or yandex_market, with its warehouses if it has several: ozon:11,12.",
)
@click.option(
    "--telegram-chat", metavar="ID", help="Needed unless one chat has written to the bot."
)
@click.option("--language", type=click.Choice(["en", "ru"]), help="Of alerts and the page.")
@click.option("--timezone", metavar="ZONE", help="The shop's; Europe/Moscow unless given.")
@click.option("--mode", type=click.Choice(["observe", "live"]), help="observe unless given.")
@click.option("--force", is_flag=True, help="Replace an existing config, keeping a copy.")
@click.option(
    "--sandbox", metavar="URL", help="Use this sandbox as the marketplaces, MoySklad and Telegram."
)
def init(force: bool, sandbox: str | None, **flags: Any) -> None:
    """Ask, check each answer against its service, and write stocksync.toml and .env.

    It ends with a dry run, and writes no stock. With --source, nothing is asked.
    """
    ask = Asker(flags, interactive=flags["source"] is None)
    if sandbox is not None:
        sandbox = (sandbox if "://" in sandbox else f"http://{sandbox}").rstrip("/")
    draft = Draft(config_path())
    try:
        if draft.path.exists() and not force:
            _ask_to_replace(ask, draft.path)
        ask_shop(ask, draft)
        source = ask_source(ask, draft, sandbox)
        ask_channels(ask, draft, source, sandbox)
        ask_alerts(ask, draft, sandbox)
        fine = finish(ask, draft, invocation())
    except (click.Abort, KeyboardInterrupt):
        err.print(f"\nStopped. {draft.standing()}")
        fine = False
    sys.exit(0 if fine else 1)


def _ask_to_replace(ask: Asker, path: Path) -> None:
    if not ask.interactive:
        raise ConfigError(f"{path} exists. Add --force to replace it; a copy is kept.")
    if not ask.confirm(f"{path} exists. Replace it at the end, keeping a copy?", default=False):
        raise click.Abort
