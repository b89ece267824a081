"""`stocksync read`: what a stock file gives, before any source is pointed at it."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

import click

from app.cli import options
from app.cli.output import err, out, print_table
from app.settings.sources import Columns
from app.sources.formats import read_file
from app.sources.formats.headers import spelling
from app.sources.formats.wording import listed
from app.sources.read import Read

_ROWS_SHOWN = 200
_ROLES = {"sku": "SKU", "quantity": "Quantity", "warehouse": "Warehouse"}


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every row, as a JSON array.")
@options.columns
def read(file: Path, as_json: bool, **columns: str | None) -> None:
    """Show what a stock file gives. Needs no config or services, and changes nothing.

    Each option has a line of the same name under [sources.NAME].
    """
    now = datetime.now(UTC)
    stock = read_file(file, Columns(**columns), as_of=now)
    if as_json:
        _print_json(stock)
    else:
        _print_columns(stock, now)
        _print_rows(stock)
    _print_doubts(stock)


def _print_json(stock: Read) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lines = (
        f"{',' if index else ''}\n  "
        + encode({"sku": sku, "warehouse": warehouse or None, "quantity": quantity})
        for index, (warehouse, sku, quantity) in enumerate(stock.known_rows())
    )
    # JSON is UTF-8 whatever the terminal's locale.
    sys.stdout.buffer.writelines(map(str.encode, chain(["["], lines, ["\n]\n"])))
    sys.stdout.flush()


def _print_columns(stock: Read, now: datetime) -> None:
    for role, title in _ROLES.items():
        if role in stock.columns:
            out.print(f"{title + ':':<11}{stock.columns[role]}")
    if stock.as_of < now:
        out.print(f"{'Written:':<11}{stock.as_of:%Y-%m-%d %H:%M %Z}")
    if stock.coverage == "changes":
        out.print("It lists only changes, so other SKUs keep their figures.")
    if stock.free_stock:
        out.print(
            'This is free stock. If it has marketplace orders taken off, set figure = "free".'
        )
    out.print()


def _print_rows(stock: Read) -> None:
    shown = list(islice(stock.known_rows(), _ROWS_SHOWN))
    if any(warehouse for warehouse, _, _ in shown):
        print_table(["SKU", "Warehouse", "Quantity"], [(s, w, q) for w, s, q in shown])
    else:
        print_table(["SKU", "Quantity"], [row[1:] for row in shown])
    rows = in_stock = units = 0
    for _, _, quantity in stock.known_rows():
        rows, in_stock, units = rows + 1, in_stock + bool(quantity), units + quantity
    if rows > len(shown):
        out.print(f"... and {rows - len(shown):,} more; --json prints them all.")
    out.print(f"\nRows: {rows:,}. In stock: {in_stock:,}. Units: {units:,}.")


def _print_doubts(stock: Read) -> None:
    for place, sku, reason in stock.skipped:
        err.print(f"Skipped {place}{f', {sku}' if sku else ''}: {reason}.")
    if more := stock.skipped_count - len(stock.skipped):
        err.print(f"Skipped {more:,} more.")
    warehouses = Counter(warehouse for warehouse, _, _ in stock.known_rows())
    if "" in warehouses and len(warehouses) > 1:
        err.print(f"Rows with no warehouse, where others name one: {warehouses['']:,}.")
    for names in _spelled_alike(warehouses):
        err.print(f"These count as different warehouses, though spelled alike: {listed(names)}.")


def _spelled_alike(warehouses: Iterable[str]) -> list[list[str]]:
    by_spelling = defaultdict(list)
    for warehouse in sorted(warehouses):
        by_spelling[spelling(warehouse)].append(warehouse)
    return [names for names in by_spelling.values() if len(names) > 1]
