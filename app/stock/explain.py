"""The whole sum behind a name's figures, as data. The figures are the plan's own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import NamedTuple

from app.db.engine import Record, Transaction
from app.settings.channels import Rules
from app.stock import holds, names, plan, waits
from app.stock.holds import Hold
from app.stock.reservations import UNMATCHED_FOR
from app.stock.waits import Wait


class Doubt(StrEnum):
    """Why a figure may fall but not rise."""

    EMPTIED = auto()  # A guard: too many SKUs vanished or went to zero.
    SURGE = auto()  # A guard: too many rose.
    UNREADABLE = auto()
    STALE = auto()


class Stock(NamedTuple):
    source: str
    warehouse: str
    """Empty where the source has none."""
    sku: str
    quantity: int | None
    """The last good figure, which is the one that counts."""
    reported: int | None
    missing: bool
    """The source no longer lists it."""
    as_of: datetime
    doubt: Doubt | None


class Reason(StrEnum):
    """Why an order still holds units."""

    NOT_SHIPPED = auto()
    WITHIN_LAG = auto()  # The source is not yet as of `until`.
    UNMATCHED = auto()  # The source has not fallen. Given up at `until`, which shipping sets.
    SHORTAGE = auto()  # Cancelled for lack of stock: until the source falls, or `release`.


class Order(NamedTuple):
    channel: str
    order: str
    source: str
    sku: str
    state: str
    held: int
    matched: int
    made_at: datetime
    shipped_at: datetime | None
    reason: Reason
    until: datetime | None


class Part(NamedTuple):
    sku: str
    units: int
    """Of this SKU in one item."""
    known: bool
    quantity: int | None
    held: int
    free: int
    """How many items it makes."""


class Rule(NamedTuple):
    name: str
    value: int
    own: bool
    """From the table of exceptions."""


class Write(NamedTuple):
    at: datetime
    quantity: int
    outcome: str
    """A label of `app.ledger.effects`."""


@dataclass(frozen=True)
class Listing:
    channel: str
    warehouse: int
    offer: str
    item: str
    source: str
    free: int
    yields: bool
    """Its last units are left to another warehouse."""
    offered: int
    """What the rules make of `free`. A hold or a doubt can make `desired` less."""
    doubted: bool
    desired: int | None
    confirmed: int | None
    seen: int | None
    seen_at: datetime | None
    parts: list[Part]
    rules: list[Rule]
    """Those that do anything, in the order in which they apply."""
    holds: list[Hold]
    writes: list[Write]
    """The newest first."""
    waits: list[Wait]


@dataclass(frozen=True)
class Explanation:
    name: str
    at: datetime
    stock: list[Stock]
    orders: list[Order]
    listings: list[Listing]
    unlisted_on: list[str]
    """The channels that draw on its source and have no offer for it."""
    near_misses: list[str]
    """Given where something does not match."""

    @property
    def found(self) -> bool:
        return bool(self.stock or self.listings)


_IDLE_RULES = {"buffer": 0, "percent": 100, "zero_below": 0, "cap": None}
_THIS_LISTING = "(place.channel, place.id, offers.offer) = (:channel, :warehouse, :offer)"


def explain(db: Transaction, name: str) -> Explanation:
    """For a SKU, an alias, a kit, or any name of an offer. An unknown name is not `found`."""
    items = sorted(names.resolve(db, [name]).get(name, ()))
    listings = [_listing(db, *key) for key in _listings_of(db, name, items)]
    skus = {*items, *(part.sku for listing in listings for part in listing.parts)}
    skus.update(db.column("SELECT sku FROM recipes WHERE item = :name", name=name))
    stock = _stock(db, skus)
    channels = db.column(
        "SELECT channel FROM warehouses WHERE source = ANY(:sources) AND removed_at IS NULL",
        sources=[row.source for row in stock],
    )
    unlisted_on = sorted({*channels} - {listing.channel for listing in listings})
    unnamed = {part.sku for listing in listings for part in listing.parts if not part.known}
    near = names.near_misses(db, unnamed | ({name} if unlisted_on or not listings else set()))
    near_misses = sorted({each for some in near.values() for each in some})
    return Explanation(name, db.now(), stock, _orders(db, skus), listings, unlisted_on, near_misses)


def _listings_of(db: Transaction, name: str, items: list[str]) -> Sequence[Record]:
    return db.all(
        f"""
        SELECT channel, id, offer FROM (
            SELECT channel, offer, item FROM offers
            WHERE item = ANY(ARRAY({plan.items_named("SELECT unnest(CAST(:items AS text[]))")}))
            UNION
            SELECT channel, offer, item FROM offers
            WHERE ambiguity IS NOT NULL AND :name = ANY(names || offer)
        ) AS found JOIN warehouses USING (channel) JOIN listings USING (channel, offer)
        WHERE warehouse = id
        ORDER BY item <> :name, item, channel, id, offer
        """,
        name=name,
        items=items,
    )


def _listing(db: Transaction, channel: str, warehouse: int, offer: str) -> Listing:
    key = {"channel": channel, "warehouse": warehouse, "offer": offer}
    sums = db.first(f"{plan.SUMS} WHERE {_THIS_LISTING}", **key)
    row = db.first(
        "SELECT * FROM listings WHERE (channel, warehouse, offer) = (:channel, :warehouse, :offer)",
        **key,
    )
    parts = db.all(
        f"""
        SELECT sku, units, known, quantity, held, free
        FROM {plan.PLACED_OFFERS}, LATERAL ({plan.PARTS}) AS parts
        WHERE {_THIS_LISTING} AND sku <> '' ORDER BY sku
        """,
        **key,
    )
    known = {**sums._asdict(), **row._asdict()}
    return Listing(
        **{field.name: known[field.name] for field in fields(Listing) if field.name in known},
        parts=[Part(*part) for part in parts],
        rules=_rules(db, sums),
        holds=_holds(db, sums, [part.sku for part in parts]),
        writes=[Write(datetime.fromtimestamp(at, UTC), *rest) for at, *rest in row.history],
        waits=waits.of_listing(db, sums, row),
    )


def _rules(db: Transaction, sums: Record) -> list[Rule]:
    own = db.first(
        "SELECT * FROM exceptions WHERE (channel, warehouse, item) = (:channel, :warehouse, :item)",
        **sums._asdict(),
    )
    rules = (
        Rule(name, getattr(sums, name), getattr(own, name, None) is not None)
        for name in Rules.model_fields
    )
    return [rule for rule in rules if rule.own or rule.value != _IDLE_RULES[rule.name]]


def _holds(db: Transaction, sums: Record, skus: list[str]) -> list[Hold]:
    return [
        hold
        for hold in holds.covering(db, [sums.item, *skus])
        if hold.reaches(sums.channel, sums.warehouse) and (hold.name == sums.item or not hold.found)
    ]


def _stock(db: Transaction, skus: Collection[str]) -> list[Stock]:
    rows = db.all(
        """
        SELECT source, warehouse, sku, quantity, reported, missing, as_of,
               coalesce(guard, CASE WHEN reported IS NULL THEN 'unreadable'
                                    WHEN stale THEN 'stale' END)
        FROM sources JOIN stock ON source = name AND sku = ANY(CAST(:skus AS text[]))
        WHERE source = ANY(ARRAY(SELECT name FROM sources)) ORDER BY sku, source, warehouse
        """,
        skus=list(skus),
    )
    return [Stock._make([*row, doubt and Doubt(doubt)]) for *row, doubt in rows]


def _orders(db: Transaction, skus: Collection[str]) -> list[Order]:
    rows = db.all(
        """
        SELECT channel, order_id, source, sku, state, held, matched, made_at, shipped_at, reason,
               CASE WHEN reason = 'within_lag' THEN due_at
                    WHEN state = 'shipped' THEN greatest(shipped_at + :unmatched_for, due_at)
               END
        FROM reservations JOIN order_lines ON id = line JOIN sources ON name = source,
        LATERAL (SELECT CASE WHEN state = 'out_of_stock' THEN 'shortage'
                             WHEN due_at IS NULL THEN 'not_shipped'
                             WHEN as_of >= due_at THEN 'unmatched'
                             ELSE 'within_lag' END AS reason) AS _
        WHERE held > 0 AND sku = ANY(CAST(:skus AS text[])) ORDER BY sku, made_at, id
        """,
        skus=list(skus),
        unmatched_for=UNMATCHED_FOR,
    )
    return [Order._make([*row, Reason(reason), until]) for *row, reason, until in rows]
