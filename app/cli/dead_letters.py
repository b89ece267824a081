"""`stocksync dead-letters`."""

from collections.abc import Callable

import click

from app.cli.output import out, print_json, print_table
from app.cli.user import user
from app.db.engine import Record, Transaction, transaction
from app.errors import Problem
from app.health import dead_letters as letters
from app.local import servers
from app.settings.loading import current

_NUMBER = click.IntRange(1, 2**63 - 1)
_numbers = click.argument("numbers", metavar="[ID]...", type=_NUMBER, nargs=-1)
_every = click.option("--all", "every", is_flag=True, help="Every open letter.")


@click.group("dead-letters")
def dead_letters() -> None:
    """Tasks that used up their tries. No figure is lost with one: it still waits to be sent."""


@dead_letters.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
@click.option("--all", "closed_too", is_flag=True, help="Closed letters too.")
def list_(as_json: bool, closed_too: bool) -> None:
    """List the open letters."""
    timezone = current().timezone
    with servers.running(), transaction() as db:
        found = letters.listed(db, closed_too=closed_too)
    if as_json:
        print_json([letter._asdict() for letter in found])
    elif not found:
        out.print("There are no dead letters.")
    else:
        print_table(
            ["id", "task", "of", "times", "last", "error"],
            (
                [
                    f"{each.id} (closed)" if each.closed_at else each.id,
                    each.task,
                    each.subject,
                    each.times,
                    f"{each.last_at.astimezone(timezone):%m-%d %H:%M}",
                    each.error,
                ]
                for each in found
            ),
        )


@dead_letters.command()
@click.argument("number", metavar="ID", type=_NUMBER)
def show(number: int) -> None:
    """Show a letter whole."""
    timezone = current().timezone
    with servers.running(), transaction() as db:
        letter = letters.find(db, number)
    out.print(f"Dead letter {letter.id}: {letter.task} {letter.subject}", style="bold")
    out.print(f"{letter.cause}: {letter.error}")
    out.print(f"{'Times:':8}{letter.times}")
    for title, at in (
        ("First:", letter.first_at),
        ("Last:", letter.last_at),
        ("Closed:", letter.closed_at),
    ):
        if at:
            out.print(f"{title:8}{at.astimezone(timezone):%Y-%m-%d %H:%M:%S}")
    out.print(f"\n{letter.trace}")


@dead_letters.command()
@_numbers
@_every
def retry(numbers: tuple[int, ...], every: bool) -> None:
    """Close letters and have their work tried now."""
    _settle(numbers, every, letters.retry, "is closed, and the service will try its work again")


@dead_letters.command()
@_numbers
@_every
def drop(numbers: tuple[int, ...], every: bool) -> None:
    """Close letters. Stock that waits is still sent."""
    _settle(numbers, every, letters.drop, "is dropped")


def _settle(
    numbers: tuple[int, ...],
    every: bool,
    act: Callable[[Transaction, Record, str], None],
    done: str,
) -> None:
    if bool(numbers) == every:
        raise click.UsageError("Name the letters by id, or give --all.")
    current()
    with servers.running(), transaction() as db:
        chosen = letters.listed(db) if every else [letters.find(db, each) for each in numbers]
        for letter in chosen:
            if letter.closed_at:
                raise Problem(f"Dead letter {letter.id} is closed already. Nothing was changed.")
            act(db, letter, user())
    for letter in chosen:
        out.print(f"Dead letter {letter.id} {done}.")
    if not chosen:
        out.print("There are no dead letters.")
