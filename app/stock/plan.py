"""Works out `desired`, and alone writes it: stock less orders, by recipe, rules and holds."""

from collections.abc import Collection

from app.db.engine import Transaction
from app.ledger.locks import lock_for_planning

MANY_ROWS = 5000
"""A change of this many rows is worth fresh statistics."""


def items_named(names: str) -> str:
    """A query for the items that have one of the names, or a part with one, that `names` gives."""
    return f"""
        SELECT named.name FROM ({names}) AS named (name)
        UNION SELECT item FROM recipes WHERE sku IN ({names})
    """


def parts(scope: str) -> str:
    """A query with a row for each SKU in the recipe of each listing that meets `scope`."""
    return f"""
        SELECT listings.channel, listings.warehouse, listings.offer, offers.item, offers.listed,
               place.source, part.sku, part.units, shelf.known, shelf.quantity, ordered.held,
               div(greatest(coalesce(shelf.quantity, 0) - ordered.held, 0), part.units) AS free,
               shelf.doubted OR sources.stale OR place.fault IS NOT NULL AS doubted,
               EXISTS (
                   SELECT FROM holds
                   WHERE (name IS NULL OR name = offers.item OR name = part.sku AND NOT found)
                     AND coalesce(channel = place.channel, true)
                     AND coalesce(warehouse = place.id, true)
               ) AS on_hold,
               -- Left to the warehouse that offers the last units, if that one sells these goods.
               coalesce(shelf.quantity - ordered.held <= chosen.last_units, false) AND EXISTS (
                   SELECT FROM offers AS there
                   WHERE there.channel = chosen.channel AND there.listed
                     AND there.item IN (offers.item, part.sku)
               ) AS yields
        FROM warehouses AS place
        JOIN sources ON sources.name = place.source
        LEFT JOIN warehouses AS chosen
            ON chosen.source = place.source AND chosen.last_units > 0 AND place.last_units = 0
           AND coalesce(chosen.from_warehouses && place.from_warehouses, true)
        JOIN offers ON offers.channel = place.channel
        JOIN listings
            ON (listings.channel, listings.warehouse, listings.offer)
             = (place.channel, place.id, offers.offer)
        LEFT JOIN recipes ON recipes.item = offers.item
        CROSS JOIN LATERAL (
            SELECT coalesce(recipes.sku, offers.item) AS sku, coalesce(recipes.units, 1) AS units
        ) AS part
        CROSS JOIN LATERAL (
            SELECT count(*) > 0 AS known,
                   sum(quantity) FILTER (WHERE drawn_on) AS quantity,
                   -- An unreadable row that names no warehouse may be of any of them.
                   coalesce(bool_or(reported IS NULL OR guard IS NOT NULL)
                            FILTER (WHERE drawn_on OR warehouse = ''), false) AS doubted
            FROM stock,
            LATERAL (SELECT coalesce(warehouse = ANY(place.from_warehouses), true) AS drawn_on) AS _
            WHERE stock.source = place.source AND stock.sku = part.sku
        ) AS shelf
        CROSS JOIN LATERAL (
            SELECT coalesce(sum(held), 0) AS held FROM reservations
            WHERE reservations.source = place.source AND reservations.sku = part.sku AND held > 0
              AND coalesce(reservations.from_warehouses && place.from_warehouses, true)
        ) AS ordered
        WHERE {scope}
    """


def sums(scope: str) -> str:
    """A query with each listing that meets `scope`, its rules, and the figure they come to."""
    return f"""
        SELECT whole.*, rule.*, offered,
               CASE WHEN place.removed_at IS NOT NULL OR NOT listed THEN NULL
                    WHEN on_hold THEN 0
                    -- `from` names a warehouse that the source has never had: a typo is no zero.
                    WHEN place.fault IS NOT NULL AND place.from_warehouses IS NOT NULL THEN NULL
                    WHEN NOT known THEN CASE
                        WHEN place.zero_unnamed AND item <> '' AND sources.as_of IS NOT NULL
                         AND (listings.highest > 0 OR listings.desired = 0) THEN 0 END
                    WHEN NOT doubted THEN offered
                    -- In doubt it may fall, but not rise; and with nothing to fall from, it waits.
                    WHEN listings.desired IS NOT NULL
                        THEN least(offered, listings.desired, listings.highest)
               END AS planned
        FROM (
            SELECT channel, warehouse, offer, item, bool_and(listed) AS listed,
                   bool_and(known) AS known, bool_or(doubted) AS doubted,
                   bool_or(on_hold) AS on_hold, bool_or(yields) AS yields, min(free) AS free
            FROM ({parts(scope)}) AS parts
            GROUP BY channel, warehouse, offer, item
        ) AS whole
        JOIN listings USING (channel, warehouse, offer)
        JOIN warehouses AS place ON (place.channel, place.id) = (whole.channel, whole.warehouse)
        JOIN sources ON sources.name = place.source
        LEFT JOIN exceptions AS own
            ON (own.channel, own.warehouse, own.item) = (whole.channel, whole.warehouse, whole.item)
        CROSS JOIN LATERAL (
            SELECT coalesce(own.buffer, place.buffer, 0) AS buffer,
                   coalesce(own.percent, place.percent, 100) AS percent,
                   coalesce(own.zero_below, place.zero_below, 0) AS zero_below,
                   coalesce(own.cap, place.cap) AS cap
        ) AS rule
        CROSS JOIN LATERAL (
            SELECT div(greatest(free - rule.buffer, 0) * rule.percent, 100) AS share
        ) AS _
        CROSS JOIN LATERAL (
            SELECT CAST(CASE
                -- As long as a barcode, and surely one: no rule may make it look like stock.
                WHEN free > greatest(place.max_quantity, 9999999) THEN least(free, 4e18)
                WHEN yields OR share < rule.zero_below THEN 0
                ELSE least(share, rule.cap)
            END AS bigint) AS offered
        ) AS result
    """


def plan_all(db: Transaction, source: str) -> int:
    """Plan every listing that draws on a source. Returns how many changed."""
    return _plan(db, source, "true")


def plan_names(db: Transaction, source: str, names: Collection[str]) -> int:
    """Plan the listings that these SKUs, kits or aliases go into."""
    if not names:
        return 0
    return plan_query(db, source, "SELECT unnest(CAST(:names AS text[]))", names=list(names))


def plan_query(db: Transaction, source: str, query: str, **parameters: object) -> int:
    """The same, for the names that a query gives."""
    return _plan(db, source, f"offers.item IN ({items_named(query)})", **parameters)


def _plan(db: Transaction, source: str, scope: str, **parameters: object) -> int:
    lock_for_planning(db, [source])
    changed = db.run(
        f"""
        UPDATE listings
        SET desired = planned,
            lowest = coalesce(lowest, planned), highest = coalesce(highest, planned),
            differs_since = CASE WHEN urgency IS NULL OR planned = 0 THEN now()
                                 ELSE differs_since END,
            parked_until = NULL,
            refusal = CASE WHEN planned IS NOT NULL THEN refusal END
        FROM ({sums(f"place.source = :source AND {scope}")}) AS sums
        WHERE (listings.channel, listings.warehouse, listings.offer)
            = (sums.channel, sums.warehouse, sums.offer)
          AND desired IS DISTINCT FROM planned
        """,
        source=source,
        **parameters,
    )
    if changed >= MANY_ROWS:
        db.refresh_statistics("listings")
    return changed
