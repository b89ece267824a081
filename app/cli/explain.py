"""`stocksync explain`."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

import click

from app.alerts.wording import spelled
from app.cli.output import out, print_json
from app.cli.phrases import describe_hold, when
from app.db.engine import transaction
from app.errors import Problem
from app.jobs.controls import describe_unknown
from app.local import servers
from app.settings.loading import load
from app.stock import configuration
from app.stock import explain as sums
from app.stock.explain import Doubt, Explanation, Listing, Order, Part, Reason, Stock
from app.stock.waits import Why

_DOUBTS = {
    Doubt.EMPTIED: "now says {reported}, which a guard holds (stocksync approve)",
    Doubt.SURGE: "now says {reported}, which a guard holds (stocksync approve)",
    Doubt.UNREADABLE: "its row is unreadable now",
    Doubt.STALE: "stale",
}
_REASONS = {
    Reason.NOT_SHIPPED: "not shipped yet",
    Reason.WITHIN_LAG: "held until the source is as of {until}",
    Reason.UNMATCHED: "held until the source falls, or {until}",
    Reason.SHORTAGE: "cancelled for lack of stock; held until the source falls, or a release",
}
_WAITS = {
    Why.REMOVED: "left alone: the warehouse is no longer in the config",
    Why.AMBIGUOUS: "left alone: it is ambiguous",
    Why.MISNAMED: "left alone",
    Why.SOURCE_UNREAD: "left alone: the source has not been read yet",
    Why.UNNAMED: "left alone: the source has never named it, or a part of it",
    Why.NO_FIGURE: "left alone: the source has not given a good figure for it",
    Why.OBSERVED: "nothing is written: the warehouse is only observed",
    Why.EXCEPTIONS_UNREADABLE: "nothing is written yet",
    Why.PAUSED: "the channel is paused (stocksync resume)",
    Why.WAREHOUSE_MISSING: "the account does not list the warehouse",
    Why.WAREHOUSE_REFUSED: "the marketplace refuses the warehouse",
    Why.PARKED: "the marketplace refused it",
    Why.GATE_CLOSED: "writes to the channel are stopped",
    Why.BEHIND: "the source and the orders are to be read first; is the service running?",
    Why.ORDERS_UNREADABLE: "it may not rise while the channel's orders are not read",
    Why.ADOPTING: "the marketplace's own figure is to be read first",
    Why.IN_FLIGHT: "it is being sent",
    Why.COOLDOWN: "it was written a moment ago",
    Why.QUEUED: "it is in the queue",
    Why.SHOWS_LESS: "the marketplace shows less, which an order may explain",
}


@click.command()
@click.argument("sku")
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def explain(sku: str, as_json: bool) -> None:
    """Show the whole sum behind the figures of SKU: also a kit, an alias or a barcode."""
    settings = load()
    with servers.running():
        configuration.apply(settings)
        with transaction() as db:
            found = sums.explain(db, sku.strip())
    if not found.found:
        raise Problem(describe_unknown({found.name: found.near_misses}))
    if as_json:
        print_json(found)
        return
    for heading, lines in _paragraphs(found, settings.timezone):
        out.print(heading, style="bold")
        for label, text in lines:
            out.print(f"  {label:<10} {text}")


def _paragraphs(found: Explanation, zone: tzinfo) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    rows: list[Stock | Order] = [*found.stock, *found.orders]
    for source, sku in sorted({(row.source, row.sku) for row in rows}):
        stock = [row for row in found.stock if (row.source, row.sku) == (source, sku)]
        orders = [row for row in found.orders if (row.source, row.sku) == (source, sku)]
        yield (
            f'{sku} in source "{source}"',
            [("stock", _stock(row, found.at, zone)) for row in stock]
            + [("order", _order(row, zone)) for row in orders],
        )
    for each in found.listings:
        offer = f" (offer {each.offer})" if each.offer != each.item else ""
        place = f'"{each.channel}", warehouse {each.warehouse}'
        yield f"{each.item or found.name} on {place}{offer}", list(_listing(each, zone))
    for channel in found.unlisted_on:
        yield f'Channel "{channel}" does not list it.', []
    if found.near_misses:
        yield f"Nearly the same name: {', '.join(found.near_misses)}", []


def _stock(row: Stock, now: datetime, zone: tzinfo) -> str:
    age = spelled(now - row.as_of)
    where = f' in "{row.warehouse}"' if row.warehouse else ""
    notes = [f"{_figure(row.quantity)}{where}, as of {when(row.as_of, zone)} ({age} ago)"]
    notes += ["no longer listed"] if row.missing else []
    notes += [_DOUBTS[row.doubt].format(reported=row.reported)] if row.doubt else []
    return "; ".join(notes)


def _order(row: Order, zone: tzinfo) -> str:
    event = "shipped" if row.shipped_at else "made"
    until = when(row.until, zone) if row.until else "72 h after it ships"
    return (
        f'-{row.held} for {row.order} on "{row.channel}", '
        f"{event} {when(row.shipped_at or row.made_at, zone)}: "
        + _REASONS[row.reason].format(until=until)
    )


def _listing(listing: Listing, zone: tzinfo) -> Iterator[tuple[str, str]]:
    for part in listing.parts:
        if part.known:
            yield "free", _part(part, listing.item)
        elif part.sku != listing.item:
            yield "free", f'unknown: source "{listing.source}" has never named "{part.sku}"'
    rules = [f"{rule.name} {rule.value}{' (its own)' * rule.own}" for rule in listing.rules]
    rules += ["the last units are left to another warehouse"] if listing.yields else []
    if rules and listing.desired is not None:
        yield "rules", f"{', '.join(rules)}: {listing.free} becomes {listing.offered}"
    for hold in listing.holds:
        yield "held", describe_hold(hold, zone)
    if listing.doubted:
        yield "doubt", "its figure or its match is in doubt, so it may fall but not rise"
    yield "desired", "none" if listing.desired is None else str(listing.desired)
    yield "confirmed", _figure(listing.confirmed)
    if listing.seen is not None and listing.seen_at:
        yield "read back", f"{listing.seen}, {when(listing.seen_at, zone)}"
    for write in listing.writes:
        yield "write", f"{write.quantity}, {when(write.at, zone)}: {write.outcome}"
    for wait in listing.waits:
        until = f"; next try {when(wait.until, zone)}" if wait.until else ""
        yield "waits", _WAITS[wait.why] + (f": {wait.detail}" if wait.detail else "") + until


def _part(part: Part, item: str) -> str:
    of = f" of {part.sku}" if part.sku != item else ""
    each = f", {part.units} to a kit" if part.units > 1 else ""
    return f"{part.free} = {part.quantity or 0}{of} less {part.held} ordered{each}"


def _figure(quantity: int | None) -> str:
    return "unknown" if quantity is None else str(quantity)
