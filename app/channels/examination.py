"""The trial reads that `Channel.examine` makes on any marketplace: too few to need pacing."""

from collections.abc import Iterator, Sized
from datetime import UTC, datetime, timedelta
from functools import partial

from app.channels.paging import first_pages
from app.channels.protocol import Channel, Finding, Offer, OrderQuery, Warehouses
from app.net.failures import Failure

_SAMPLE = 100


def attempt(what: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    """One trial's findings. Its failure is a finding too, and the next trial still runs."""
    try:
        yield from findings
    except Failure as failure:
        yield Finding("error", f"{what}: {failure}")


def try_reads(channel: Channel, warehouses: Warehouses, *, orders: bool) -> Iterator[Finding]:
    offers: list[Offer] = []
    yield from attempt("Catalogue", _try_catalogue(channel, offers))
    if offers:
        yield from attempt("Read-back", _try_read_back(channel, warehouses, offers[:_SAMPLE]))
    if orders and warehouses:
        yield from attempt("Orders", _try_orders(channel, warehouses))


def _try_catalogue(channel: Channel, offers: list[Offer]) -> Iterator[Finding]:
    found, whole = first_pages(channel.catalogue, pages=2)
    offers += found
    if offers:
        yield Finding("ok", f"The catalogue can be read (offers: {_count(offers, whole)}).")
    else:
        yield Finding("warning", f"{channel.title} lists no offers for this account.")


def _try_read_back(
    channel: Channel, warehouses: Warehouses, offers: list[Offer]
) -> Iterator[Finding]:
    for warehouse in warehouses.values():
        if warehouse.problem:
            continue
        figures, _ = first_pages(
            partial(channel.read_back, warehouse, [o.offer for o in offers]), pages=2
        )
        zeros = sum(not figure.quantity for figure in figures)
        yield Finding(
            "ok",
            f"Stock in warehouse {warehouse.id} can be read (offers tried: {len(offers)}, "
            f"in stock: {len(figures) - zeros}, at zero: {zeros}, "
            f"with no row: {len(offers) - len(figures)}).",
        )


def _try_orders(channel: Channel, warehouses: Warehouses) -> Iterator[Finding]:
    now = datetime.now(UTC)
    query = OrderQuery(now - timedelta(days=1), now, {}, warehouses)
    lines, whole = first_pages(partial(channel.orders, query), pages=6)
    recent = _count({line.order for line in lines}, whole)
    yield Finding("ok", f"Orders can be read (in the last day: {recent}).")
    if unknown := sorted({line.unknown_status for line in lines if line.unknown_status}):
        yield Finding(
            "warning",
            f"{channel.title} gives order statuses that stocksync does not know: "
            f"{', '.join(unknown)}. Such orders count as open and keep their units off sale.",
        )


def _count(items: Sized, whole: bool) -> str:
    return f"{len(items):,}" if whole else f"{len(items):,} or more"
