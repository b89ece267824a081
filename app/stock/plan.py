"""Works out `desired`, and alone writes it: stock less orders, by recipe, rules and holds."""

from collections.abc import Collection

from app.db.engine import Transaction
from app.ledger.locks import lock_for_planning, lock_out_onlookers

MANY_ROWS = 5000
"""A change of this many rows is worth fresh statistics."""
BULK_ROWS = 200_000
DRAWING_ON = "from_warehouses IS NOT DISTINCT FROM CAST(:drawn_on AS text[])"


def items_named(names: str) -> str:
    """A query for the items that have one of the names, or a part with one, that `names` gives."""
    return f"""
        SELECT named.name FROM ({names}) AS named (name)
        UNION SELECT item FROM recipes WHERE sku IN ({names})
    """


PLACED_OFFERS = """
    warehouses AS place
    JOIN sources ON sources.name = place.source
    LEFT JOIN warehouses AS chosen
        ON chosen.source = place.source AND chosen.last_units > 0 AND place.last_units = 0
       AND coalesce(chosen.from_warehouses && place.from_warehouses, true)
    JOIN offers ON offers.channel = place.channel AND offers.listed
"""
"""Each offer in each warehouse, with the warehouse that its last units are left to, if any."""

_ON_THE_SHELF = "sum(quantity) FILTER (WHERE drawn_on)"

# A bare EXISTS is worked out once, and spares each listing a search of an empty table.
PARTS = f"""
    SELECT part.sku, part.units, shelf.known, shelf.quantity, shelf.doubted, ordered.held,
           greatest(coalesce(shelf.quantity, 0) - ordered.held, 0) / part.units AS free,
           EXISTS (SELECT FROM holds) AND EXISTS (
               SELECT FROM holds
               WHERE (name IS NULL OR name = offers.item OR name = part.sku AND NOT found)
                 AND coalesce(channel = place.channel, true)
                 AND coalesce(warehouse = place.id, true)
           ) AS on_hold,
           coalesce(shelf.quantity - ordered.held <= chosen.last_units, false) AND EXISTS (
               SELECT FROM offers AS there
               WHERE there.channel = chosen.channel AND there.listed
                 AND there.item IN (offers.item, part.sku)
           ) AS yields
    FROM (
        SELECT coalesce(sku, offers.item) AS sku, coalesce(units, 1) AS units
        FROM (SELECT) AS itself
        LEFT JOIN recipes ON recipes.item = offers.item AND EXISTS (SELECT FROM recipes)
    ) AS part, LATERAL (
        SELECT count(*) > 0 AS known,
               CASE WHEN {_ON_THE_SHELF} > {2**62} THEN {2**62}
                    ELSE CAST({_ON_THE_SHELF} AS bigint) END AS quantity,
               -- An unreadable row that names no warehouse may be of any of them.
               coalesce(bool_or(reported IS NULL OR guard IS NOT NULL)
                        FILTER (WHERE drawn_on OR warehouse = ''), false) AS doubted
        FROM stock,
        LATERAL (SELECT coalesce(warehouse = ANY(place.from_warehouses), true) AS drawn_on) AS _
        WHERE stock.source = place.source AND stock.sku = part.sku
    ) AS shelf, LATERAL (
        SELECT CAST(coalesce(sum(held), 0) AS bigint) AS held FROM reservations
        WHERE EXISTS (SELECT FROM reservations WHERE held > 0)
          AND reservations.source = place.source AND reservations.sku = part.sku AND held > 0
          AND coalesce(reservations.from_warehouses && place.from_warehouses, true)
    ) AS ordered
"""
"""For one of `PLACED_OFFERS`: a row for each SKU of its recipe, and how many items it can make."""

SUMS = f"""
    SELECT place.channel, place.id AS warehouse, place.source, offers.offer, offers.item,
           whole.known, whole.on_hold, whole.yields, whole.free, rule.*,
           whole.doubted OR sources.stale OR place.fault IS NOT NULL
               OR offers.ambiguity IS NOT NULL AS doubted,
           place.removed_at IS NOT NULL AS removed,
           place.fault IS NOT NULL AND place.from_warehouses IS NOT NULL AS misnamed,
           place.zero_unnamed AND offers.item <> '' AND sources.as_of IS NOT NULL AS zero_unnamed,
           CASE
               -- As long as a barcode, and surely one: no rule may make it look like stock.
               WHEN free > greatest(place.max_quantity, 9999999) THEN free
               WHEN yields OR share < rule.zero_below THEN 0
               ELSE least(share, rule.cap)
           END AS offered
    FROM {PLACED_OFFERS}
    LEFT JOIN exceptions AS own
        ON (own.channel, own.warehouse, own.item) = (place.channel, place.id, offers.item),
    LATERAL (
        SELECT bool_and(known) AS known, bool_or(doubted) AS doubted, min(free) AS free,
               bool_or(on_hold) AS on_hold, bool_or(yields) AS yields
        FROM ({PARTS}) AS parts
    ) AS whole, LATERAL (
        SELECT coalesce(own.buffer, place.buffer, 0) AS buffer,
               coalesce(own.percent, place.percent, 100) AS percent,
               coalesce(own.zero_below, place.zero_below, 0) AS zero_below,
               coalesce(own.cap, place.cap) AS cap
    ) AS rule, LATERAL (
        SELECT greatest(free - rule.buffer, 0) * rule.percent / 100 AS share
    ) AS _
"""
"""Each listing's free stock, its rules, and what they come to. Narrow it with a WHERE."""

_PLANNED = """CASE
    WHEN removed THEN NULL
    WHEN on_hold THEN 0
    WHEN misnamed THEN NULL  -- A typo in `from` is no reason to empty a shop.
    WHEN NOT known THEN CASE WHEN zero_unnamed AND (highest > 0 OR desired = 0) THEN 0 END
    WHEN NOT doubted THEN offered
    -- In doubt it may fall but not rise, and with nothing to fall from, it is left alone.
    WHEN desired IS NOT NULL THEN least(offered, desired, highest)
END"""


def plan_all(db: Transaction, source: str) -> int:
    """Plan every listing that draws on a source. Returns how many changed."""
    lock_for_planning(db, [source])
    if db.value("SELECT reltuples FROM pg_class WHERE oid = to_regclass('listings')") > BULK_ROWS:
        lock_out_onlookers(db, source)
    return _plan(db, source, "true")


def plan_names(db: Transaction, source: str, names: Collection[str]) -> int:
    """Plan the listings that these SKUs, kits or aliases go into."""
    if not names:
        return 0
    return plan_query(db, source, "SELECT unnest(CAST(:names AS text[]))", names=list(names))


def plan_offers(db: Transaction, source: str, channel: str, items: Collection[str]) -> int:
    """After a channel's catalogue changed. Others care only if they leave it their last units."""
    if db.value("SELECT max(last_units) FROM warehouses WHERE channel = :name", name=channel):
        return plan_names(db, source, items)
    scope = "place.channel = :channel AND offers.item IN (SELECT unnest(CAST(:items AS text[])))"
    return _plan(db, source, scope, channel=channel, items=list(items))


def plan_query(db: Transaction, source: str, query: str, **parameters: object) -> int:
    """The same, for the names that a query gives."""
    return _plan(db, source, f"offers.item IN ({items_named(query)})", **parameters)


def plan_drawing_on(db: Transaction, source: str, drawn_on: list[str] | None, query: str) -> int:
    """The same, in the warehouses whose `from` is `:drawn_on`."""
    scope = f"place.{DRAWING_ON} AND offers.item IN ({items_named(query)})"
    return _plan(db, source, scope, drawn_on=drawn_on)


def _plan(db: Transaction, source: str, scope: str, **parameters: object) -> int:
    lock_for_planning(db, [source])
    # Hashing scatters the rows. In the order of their indexes, each page is read and written once.
    db.queue("SET LOCAL enable_hashjoin = off; SET LOCAL enable_hashagg = off")
    changed = db.run(
        f"""
        UPDATE listings
        SET (desired, lowest, highest, differs_since, refusal, parked_until) = (
            SELECT planned, coalesce(lowest, planned), coalesce(highest, planned),
                   CASE WHEN urgency IS NULL OR planned = 0 THEN now() ELSE differs_since END,
                   CASE WHEN planned IS NOT NULL THEN refusal END, CAST(NULL AS timestamptz)
            FROM (SELECT {_PLANNED} AS planned OFFSET 0) AS _
        )
        FROM ({SUMS} WHERE place.source = :source AND {scope} OFFSET 0) AS sums
        WHERE (listings.channel, listings.warehouse, listings.offer)
            = (sums.channel, sums.warehouse, sums.offer)
          AND desired IS DISTINCT FROM {_PLANNED}
        """,
        source=source,
        **parameters,
    )
    db.queue("SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_hashagg TO DEFAULT")
    if changed >= MANY_ROWS:
        db.refresh_statistics("listings")
    return changed
