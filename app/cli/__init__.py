"""The `stocksync` command. Each subcommand is imported only when it is used."""

import pkgutil
import sys

import click

from app.errors import Problem
from app.redaction import redact

# Name: where it lives, and its line in --help, which so needs no import.
COMMANDS = {
    "demo": ("demo:demo", "Show the real stack at work against the sandbox."),
    "init": ("init:init", "Ask, check each answer, and write stocksync.toml."),
    "check": ("check:check", "Try every setting for real, writing no stock."),
    "run": ("run:run", "Run everything on this machine, or sync once."),
    "sync": ("sync:sync", "Have the running service sync now."),
    "status": ("status:status", "Say whether all is well."),
    "read": ("read:read", "Show what a stock file gives."),
    "explain": ("explain:explain", "Show the whole sum behind a SKU's figures."),
    "report": ("report:report", "List what is refused, unmatched or different."),
    "approve": ("controls:approve", "Let what a guard holds through."),
    "hold": ("controls:hold", "Keep SKUs or a warehouse at zero."),
    "release": ("controls:release", "End a hold."),
    "pause": ("controls:pause", "Stop writing to a channel."),
    "resume": ("controls:resume", "Write to a paused channel again."),
    "mute": ("alerts:mute", "Silence one kind of alert for a time."),
    "notify": ("alerts:notify", "Post a message to the alert destinations."),
    "dead-letters": ("dead_letters:dead_letters", "List, show, retry or drop exhausted tasks."),
    "watch": ("watch:watch", "Run the watchdog alone."),
    "web": ("web:web", "Run the page alone."),
    "migrate": ("database:migrate", "Install the embedded servers and update the schema."),
    "backup": ("database:backup", "Dump the database to a file."),
    "restore": ("database:restore", "Put a dump back."),
    "sandbox": ("sandbox:sandbox", "Run stand-ins for the marketplaces, a WMS and Telegram."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"app.cli.{COMMANDS[cmd_name][0]}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stocksync", message="stocksync %(version)s")
def stocksync() -> None:
    """Keeps a seller's stock on Ozon, Wildberries and Yandex Market equal to the warehouse's."""


def main() -> None:
    try:
        stocksync(prog_name="stocksync")
    except Problem as problem:
        click.echo(redact(str(problem)), err=True)
        sys.exit(problem.exit_code)
