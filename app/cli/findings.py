"""Draws findings, lines with a margin, and what is being waited for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.table import Table
from rich.text import Text

from app.channels.protocol import Finding
from app.cli.output import err, out
from app.redaction import redact

_STYLES = {"ok": "green", "warning": "yellow", "error": "bold red"}
_LINE_EVERY_SECONDS = 10


def print_finding(finding: Finding) -> None:
    level = Text(f"  {finding.level:<9}", _STYLES[finding.level])
    print_hanging(level, Text(redact(finding.message)))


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
