"""`stocksync approve`, `hold`, `release`, `pause` and `resume`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from app.cli import options
from app.cli.output import out
from app.cli.phrases import describe_hold
from app.cli.user import user
from app.errors import ConfigError, Problem
from app.jobs import controls
from app.local import servers
from app.settings.loading import load
from app.settings.model import Settings
from app.settings.values import parse_interval, write_duration
from app.stock import holds

_bounds = options.together(
    click.argument("skus", metavar="[SKU]...", nargs=-1),
    click.option(
        "--file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A list of SKUs: one a line, or a table with a SKU column.",
    ),
    click.option("--channel", help="Only on this channel."),
    click.option("--warehouse", type=int, metavar="ID", help="Only in this warehouse."),
    click.option("--all", "everything", is_flag=True, help="Every SKU, everywhere."),
)


@click.command()
@click.argument("source", required=False)
def approve(source: str | None) -> None:
    """Let through what a guard holds of SOURCE, or of every source.

    To see it first: stocksync report guarded
    """
    with _shop() as settings:
        approved = controls.approve(settings, source, who=user())
        for name, rows in approved.items():
            out.print(f'Source "{name}": {rows:,} rows approved.')
        if not approved:
            out.print("No guard holds anything.")


@click.command()
@_bounds
@click.option("--for", "duration", type=parse_interval, metavar="TIME", help="Such as 2h or 3d.")
def hold(
    skus: Sequence[str],
    file: Path | None,
    everything: bool,
    duration: timedelta | None,
    **place: Any,
) -> None:
    """Keep SKUs at zero, with their kits and aliases; with no SKU, a warehouse or a channel."""
    names = _names(skus, file, whole=everything or any(place.values()))
    with _shop() as settings:
        held = controls.hold(settings, names, **place, duration=duration, who=user())
        what = f"SKUs held: {held.names:,}" if held.names else "Everything there is held"
        until = f"for {write_duration(duration)}" if duration else "until stocksync release"
        out.print(f"{what}, {until}. Listings that go to zero: {held.zeroed:,}.")
        if held.unchecked:
            out.print("A source has not been read yet, so the names could not be checked.")
        for channel in held.unwritten:
            out.print(f'Channel "{channel}" is paused or observed: no zero is sent there.')
        if held.unknown:
            raise Problem(controls.describe_unknown(held.unknown))


@click.command()
@_bounds
@click.option("--order", metavar="NUMBER", help="Free the units of this order instead.")
def release(
    skus: Sequence[str], file: Path | None, everything: bool, order: str | None, **place: Any
) -> None:
    """End holds. Naming a SKU also frees the orders that were cancelled for lack of it."""
    if order is not None and (skus or file or everything):
        raise click.UsageError("--order frees one whole order, and takes no SKUs.")
    names = _names(skus, file, whole=everything or order is not None or any(place.values()))
    with _shop() as settings:
        released = controls.release(settings, names, **place, order=order, who=user())
        if released.holds or released.orders:
            out.print(f"Holds ended: {released.holds:,}. Orders freed: {released.orders:,}.")
        elif not released.remaining:
            out.print("Nothing was held there.")
        for each in released.remaining:
            out.print(f"Still in force: {describe_hold(each, settings.timezone)}.")
        if released.unknown:
            raise Problem(controls.describe_unknown(released.unknown))


@click.command()
@click.argument("channel", required=False)
def pause(channel: str | None) -> None:
    """Stop writing to CHANNEL, or to every channel. Orders are still read and counted."""
    with _shop() as settings:
        if paused := controls.pause(settings, channel, who=user()):
            out.print(f"Paused: {', '.join(paused)}. Not even a zero is sent until you resume.")
        else:
            out.print("Already paused.")


@click.command()
@click.argument("channel", required=False)
def resume(channel: str | None) -> None:
    """Write to CHANNEL, or to every paused channel, again."""
    with _shop() as settings:
        resumed = controls.resume(settings, channel, who=user())
        out.print(f"Resumed: {', '.join(resumed)}." if resumed else "Nothing was paused.")


@contextmanager
def _shop() -> Iterator[Settings]:
    settings = load()
    with servers.running():
        yield settings
        if not controls.is_attended():
            out.print("No worker is running, so nothing is sent until: stocksync run")


def _names(skus: Sequence[str], file: Path | None, *, whole: bool) -> list[str] | None:
    """None for every SKU, which is never what an empty argument or file means."""
    if skus or file:
        return [*(sku.strip() for sku in skus), *(holds.read_names(file) if file else ())]
    if not whole:
        raise ConfigError("Name a SKU, or give --file, --warehouse, --channel or --all.")
    return None
