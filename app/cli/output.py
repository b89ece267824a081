"""The terminal. Markup is off, so that a SKU or an error text is printed as it is."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_LINE_EVERY_SECONDS = 10


def print_json(content: object) -> None:
    """In UTF-8, whatever the terminal's locale."""
    import msgspec  # `run` lasts for years, and prints none.

    click.echo(msgspec.json.format(msgspec.json.encode(content)))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    out.print(table, soft_wrap=False)


def print_hanging(margin: Text, text: Text) -> None:
    """Wraps beside the margin on a terminal; elsewhere lines stay whole, for grep."""
    if not out.is_terminal:
        out.print(margin + Text("\n" + " " * len(margin)).join(text.split()))
        return
    row = Table.grid()
    row.add_column(width=len(margin))
    row.add_column(overflow="fold")
    row.add_row(margin, text)
    out.print(row, soft_wrap=False)


@contextmanager
def busy(what: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal; elsewhere, a line on standard error now and then."""
    if out.is_terminal:
        with out.status(Text(what)) as status:
            yield lambda news: status.update(Text(news))
        return
    latest, done, started_at = [what], threading.Event(), time.monotonic()

    def report() -> None:
        while not done.wait(_LINE_EVERY_SECONDS):
            err.print(f"{latest[-1]} ({time.monotonic() - started_at:.0f} s)")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield latest.append
    finally:
        done.set()
