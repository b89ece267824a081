"""What the report is made of: for each topic, the shape of its rows and where they come from."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum, auto
from typing import Any, NamedTuple

from app.stock import matching
from app.stock.holds import Hold
from app.stock.orders import LONG_OPEN


class Topic(StrEnum):
    REFUSED = auto()
    UNLISTED = auto()  # SKUs that a channel has no offer for.
    UNKNOWN_PARTS = auto()  # Of kits, aliases and tables of exceptions.
    UNNAMED = auto()  # Offers in stock that the source has never named.
    AMBIGUOUS = auto()
    DIFFERENCES = auto()
    OBSERVED = auto()
    SKIPPED = auto()
    GUARDED = auto()
    HOLDS = auto()
    ORDERS = auto()  # Those that may hold their units for good.
    REMOVED = auto()  # What warehouses that left the config still show.


class Refused(NamedTuple):
    channel: str
    warehouse: int
    name: str
    desired: int | None
    reason: str
    since: datetime | None
    next_try: datetime | None


class Unlisted(NamedTuple):
    channel: str
    name: str
    near_misses: list[str]


class UnknownPart(NamedTuple):
    offer: str
    name: str
    near_misses: list[str]


class Unnamed(NamedTuple):
    channel: str
    warehouse: int
    name: str
    shows: int
    near_misses: list[str]


class Ambiguous(NamedTuple):
    channel: str
    offer: str
    names: list[str]
    reason: str


class Difference(NamedTuple):
    day: date
    channel: str
    warehouse: int
    name: str
    kind: str
    """`more`, `less`, `zeroed` or `unexplained`."""
    desired: int
    seen: int
    times: int
    at: datetime


class Skipped(NamedTuple):
    source: str
    place: str
    name: str | None
    reason: str


class Guarded(NamedTuple):
    source: str
    warehouse: str
    name: str
    guard: str
    """`emptied` or `surge`."""
    kept: int | None
    reported: int


class StuckOrder(NamedTuple):
    channel: str
    order: str
    name: str
    held: int
    kind: str
    """`shortage`, `long_open` or `unknown_status`."""
    status: str | None
    made_at: datetime


class Leftover(NamedTuple):
    channel: str
    warehouse: int
    name: str
    shows: int
    removed_at: datetime


@dataclass(frozen=True)
class Query:
    row: Any
    """The `NamedTuple` of its rows. Near misses come last, and are not among `columns`."""
    columns: str
    rows: str
    """FROM and WHERE."""
    order: str
    group_by: tuple[str, ...]
    """Fields of `row`."""
    counts: str | None = None
    """Gives `group_by` and a count, where that is on record."""
    first_rows: str | None = None
    """Stands in for `rows`, where finding the first would take a look through them all."""


def _name(table: str) -> str:
    """Looked up only for the rows that are shown."""
    return f"""(
        SELECT coalesce(nullif(item, ''), offer) FROM offers
        WHERE (channel, offer) = ({table}.channel, {table}.offer)
    )"""


def _differences(kind: str, which: str, group_by: tuple[str, ...]) -> Query:
    return Query(
        Difference,
        f"day, channel, warehouse, {_name('differences')}, {kind}, expected, seen, times, at",
        f"FROM differences WHERE {which}",
        "at DESC, channel, warehouse, offer",
        group_by,
    )


_PLACED = "FROM warehouses AS place JOIN listings USING (channel) WHERE warehouse = id"
_IN_ORDER = "channel, warehouse, listings.offer"
_UNLISTED = matching.UNLISTED.replace(":channel", "channels.name")
_OF_CHANNELS = """
    FROM channels, LATERAL (SELECT DISTINCT sku {unlisted}) AS _
    WHERE unlisted_skus IS NOT NULL
"""

QUERIES = {
    Topic.REFUSED: Query(
        Refused,
        f"""
        channel, warehouse, {_name("listings")}, desired, listings.refusal, refused_at, parked_until
        """,
        f"{_PLACED} AND live AND listings.refusal IS NOT NULL",
        _IN_ORDER,
        ("channel", "reason"),
    ),
    Topic.UNLISTED: Query(
        Unlisted,
        "name, sku",
        _OF_CHANNELS.format(unlisted=_UNLISTED),
        "name, sku",
        ("channel",),
        counts="""
            SELECT name, unlisted_skus FROM channels
            WHERE unlisted_skus > 0 AND name IN (SELECT name FROM jobs WHERE kind = 'catalogue')
        """,
        first_rows=_OF_CHANNELS.format(unlisted=f"{_UNLISTED} AND sku = ANY(first_unlisted)"),
    ),
    Topic.UNKNOWN_PARTS: Query(
        UnknownPart,
        "item, sku",
        """
        FROM (
            SELECT item, sku FROM recipes UNION ALL
            SELECT format('exceptions (%s, %s)', channel, warehouse), item FROM exceptions
            WHERE item NOT IN (SELECT item FROM recipes)
        ) AS named
        WHERE NOT EXISTS (SELECT FROM sources JOIN stock ON source = name AND sku = named.sku)
          AND EXISTS (SELECT FROM sources WHERE as_of IS NOT NULL)
        """,
        "item, sku",
        (),
    ),
    Topic.UNNAMED: Query(
        Unnamed,
        f"channel, warehouse, {_name('listings')}, confirmed",
        f"""
        {_PLACED} AND unnamed AND removed_at IS NULL
        AND source IN (SELECT name FROM sources WHERE as_of IS NOT NULL) AND EXISTS (
            SELECT FROM offers
            WHERE (channel, offer) = (listings.channel, listings.offer) AND ambiguity IS NULL
              AND NOT EXISTS (SELECT FROM stock WHERE source = place.source AND sku = item)
              AND item NOT IN (SELECT item FROM recipes)
        )
        """,
        _IN_ORDER,
        ("channel", "warehouse"),
    ),
    Topic.AMBIGUOUS: Query(
        Ambiguous,
        "channel, offer, names, ambiguity",
        "FROM offers WHERE ambiguity IS NOT NULL",
        "channel, offer",
        ("channel",),
    ),
    Topic.DIFFERENCES: _differences("kind", "kind <> 'observed'", ("channel", "kind")),
    Topic.OBSERVED: _differences(
        "CASE WHEN seen > expected THEN 'more' ELSE 'less' END",
        "kind = 'observed'",
        ("day", "channel", "warehouse", "kind"),
    ),
    Topic.SKIPPED: Query(
        Skipped,
        "name, row ->> 0, row ->> 1, row ->> 2",
        "FROM sources, jsonb_array_elements(skipped) WITH ORDINALITY AS _ (row, position)",
        "name, position",
        ("source",),
        counts="SELECT name, skipped_count FROM sources WHERE skipped_count > 0",
    ),
    Topic.GUARDED: Query(
        Guarded,
        "source, warehouse, sku, guard, quantity, reported",
        "FROM stock WHERE guard IS NOT NULL",
        "source, sku, warehouse",
        ("source", "guard"),
    ),
    Topic.HOLDS: Query(Hold, ", ".join(Hold._fields), "FROM holds", "id", ("found",)),
    Topic.ORDERS: Query(
        StuckOrder,
        "channel, order_id, sku, held, kind, unknown_status, made_at",
        f"""
        FROM order_lines JOIN reservations ON line = id, LATERAL (SELECT CASE
            WHEN state = 'out_of_stock' THEN 'shortage'
            WHEN unknown_status IS NOT NULL THEN 'unknown_status'
            WHEN state = 'open' AND made_at < now() - interval '{LONG_OPEN.days}d' THEN 'long_open'
        END AS kind) AS _
        WHERE NOT settled AND held > 0 AND kind IS NOT NULL
        """,
        "made_at, id, sku",
        ("channel", "kind"),
    ),
    Topic.REMOVED: Query(
        Leftover,
        f"channel, warehouse, {_name('listings')}, confirmed, removed_at",
        f"{_PLACED} AND removed_at IS NOT NULL AND unnamed",
        _IN_ORDER,
        ("channel", "warehouse"),
    ),
}
