"""Compares what read-back saw with the ledger, and decides what each difference means."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import Enum, auto
from zoneinfo import ZoneInfo

from app.db.engine import Record, Transaction
from app.ledger.doubt import START_WAITING
from app.ledger.locks import lock_for_planning
from app.stock import holds, plan

SNAPSHOT = """
    offer, desired, confirmed, version, adopting, check_at, seen, seen_on_sale, short_since,
    leased OR coalesce(written_at > now() - CAST(:lag AS interval), false) AS too_early
"""
"""The columns to read before asking the marketplace. A listing that moves on is then left out."""


class Verdict(Enum):
    TOO_EARLY = auto()  # Our last write may not show yet.
    NOTED = auto()  # It waits to be sent anyway, or there is no row to adopt.
    MIRRORED = auto()  # The marketplace's figure is taken as the confirmed one.
    MORE = auto()
    SHORT = auto()  # An order that is not polled yet may explain it.
    LESS = auto()
    ZEROED = auto()
    UNEXPLAINED = auto()  # Less, and with `orders = false` it never can be explained.
    OBSERVED = auto()  # Differs, in a warehouse that is only observed.


_NOTE = "seen = figure, seen_at = now(), adopting = false"
_OFFERED = "coalesce(figure, 0)"
_MIRROR = f"""
    {_NOTE}, confirmed = {_OFFERED}, lowest = {_OFFERED}, highest = {_OFFERED},
    short_since = NULL, seen_on_sale = {_OFFERED} > 0, check_at = NULL, {START_WAITING}
"""
_CHANGES = {
    Verdict.TOO_EARLY: "check_at = greatest(written_at + :lag, now() + interval '1 second')",
    Verdict.NOTED: f"{_NOTE}, check_at = NULL",
    Verdict.SHORT: f"""
        {_NOTE}, check_at = now() + :poll_interval,
        short_since = CASE WHEN seen = figure THEN coalesce(short_since, now()) ELSE now() END
    """,
    Verdict.UNEXPLAINED: f"{_NOTE}, check_at = NULL, lowest = figure, highest = figure",
}
_REPORTED = {Verdict.MORE, Verdict.LESS, Verdict.ZEROED, Verdict.UNEXPLAINED, Verdict.OBSERVED}


def judge(
    listing: Record, shown: int | None, *, live: bool, orders: Record
) -> tuple[Verdict, int | None] | None:
    """None where all is as the ledger has it. `orders` is the channel's job, or None."""
    asked = listing.check_at is not None
    if listing.too_early:
        return (Verdict.TOO_EARLY, None) if asked else None
    if listing.adopting and live:
        # Zero rows may go unlisted, but only a row is the marketplace's word for it.
        return Verdict.NOTED if shown is None else Verdict.MIRRORED, shown
    figure = shown or 0
    # No row is a zero here, but `seen` stays null: a dry run must know what going live will find.
    if not live and listing.desired not in (None, figure):
        return Verdict.OBSERVED, shown
    if not live or listing.desired is None:
        return (Verdict.MIRRORED, shown) if asked or figure != listing.confirmed else None
    if listing.confirmed != listing.desired:
        return (Verdict.NOTED, figure) if asked else None
    if figure == listing.desired:
        news = asked or listing.short_since or listing.seen_on_sale != (figure > 0)
        return (Verdict.MIRRORED, figure) if news else None
    if figure > listing.desired:
        return Verdict.MORE, figure
    if orders is None:
        return Verdict.UNEXPLAINED, figure
    if listing.seen != figure or not _polled_since(orders, listing.short_since):
        return Verdict.SHORT, figure
    return Verdict.ZEROED if figure == 0 and listing.seen_on_sale else Verdict.LESS, figure


def _polled_since(orders: Record, moment: datetime | None) -> bool:
    return None not in (moment, orders.succeeded_at) and orders.succeeded_at > moment


def compare(
    db: Transaction,
    place: Record,
    listings: Sequence[Record],
    shown: Mapping[str, int],
    *,
    orders: Record,
    timezone: ZoneInfo,
    **waits: object,
) -> None:
    """Act on one read-back of a warehouse. `waits` are its `lag` and the `poll_interval`."""
    groups: defaultdict[Verdict, list[tuple[str, int, int | None]]] = defaultdict(list)
    for listing in listings:
        if judged := judge(listing, shown.get(listing.offer), live=place.live, orders=orders):
            groups[judged[0]].append((listing.offer, listing.version, judged[1]))
    if groups:
        lock_for_planning(db, [place.source])
    for verdict, group in groups.items():
        offers, versions, figures = map(list, zip(*group, strict=True))
        changed = db.column(
            f"""
            UPDATE listings SET {_CHANGES.get(verdict, _MIRROR)}
            FROM unnest(CAST(:offers AS text[]), :versions, CAST(:figures AS bigint[]))
                AS shown (offer, version, figure)
            WHERE (channel, warehouse, listings.offer, listings.version)
                = (:channel, :warehouse, shown.offer, shown.version)
            RETURNING listings.offer
            """,
            channel=place.channel,
            warehouse=place.id,
            offers=offers,
            versions=versions,
            figures=figures,
            **waits,
        )
        _follow_up(db, place, verdict, changed, timezone)


def _follow_up(
    db: Transaction, place: Record, verdict: Verdict, offers: list[str], timezone: ZoneInfo
) -> None:
    these = {"channel": place.channel, "warehouse": place.id, "offers": offers}
    chosen = "channel = :channel AND offer = ANY(CAST(:offers AS text[]))"
    items = f"SELECT item FROM offers WHERE {chosen}"
    if verdict in _REPORTED:
        db.run(
            f"""
            INSERT INTO differences (channel, warehouse, offer, kind, day, expected, seen)
            SELECT channel, warehouse, offer, :kind, date(now() AT TIME ZONE :zone), desired, shows
            FROM listings, coalesce(seen, 0) AS shows
            WHERE {chosen} AND warehouse = :warehouse AND desired <> shows
            ON CONFLICT (channel, warehouse, offer, kind, day) DO UPDATE
            SET expected = excluded.expected, seen = excluded.seen, at = now(),
                times = differences.times + 1
            """,
            **these,
            kind=verdict.name.lower(),
            zone=timezone.key,
        )
    if verdict is Verdict.ZEROED:
        names = db.column(items, **these)
        holds.place(db, names, channel=place.channel, warehouse=place.id, found=True)
    if verdict is Verdict.MIRRORED and place.zero_unnamed:
        plan.plan_query(db, place.source, items, **these)
