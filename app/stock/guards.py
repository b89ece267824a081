"""Holds back the part of a read that looks more like a broken export than like trade.

Guards work on the `changes` table of `app.stock.intake`, and mark the rows that must wait.
"""

from app.db.engine import Transaction

FEWEST_SKUS = 20
EMPTIED_SHARE = 0.3
SURGE_FACTOR = 3

_USED = "coalesce(warehouse = ANY(CAST(:used AS text[])), true)"
_LATELY = "emptied_at > now() - interval '1 hour'"
_EMPTYING = f"before > 0 AND reported = 0 AND {_USED}"
_RISING = f"reported > coalesce(before, 0) AND {_USED}"


def mark(db: Transaction, source: str) -> None:
    used = _used_warehouses(db, source)
    _mark_emptied(db, source, used)
    _mark_surge(db, source, used)


def _used_warehouses(db: Transaction, source: str) -> list[str] | None:
    """None for all. What happens in a warehouse that no listing draws on harms nobody."""
    lists = db.column("SELECT from_warehouses FROM warehouses WHERE source = :s", s=source)
    return None if None in lists else sorted({name for names in lists for name in names})


def _mark_emptied(db: Transaction, source: str, used: list[str] | None) -> None:
    """Judged over the last hour, so that an export cannot crumble a fifth at a time; and for each
    warehouse too, since a small one that drops out of the export can be the whole of a channel's.
    """
    suspects = db.all(
        f"""
        SELECT warehouse, count(*) AS emptied FROM (
            SELECT warehouse, sku FROM changes WHERE {_EMPTYING}
            UNION ALL
            SELECT warehouse, sku FROM stock
            WHERE source = :source AND {_LATELY} AND {_USED}
              AND EXISTS (SELECT FROM changes WHERE {_EMPTYING})
              AND NOT EXISTS (
                  SELECT FROM changes
                  WHERE (sku, warehouse) = (stock.sku, stock.warehouse) AND reported > 0
              )
        ) AS emptied
        GROUP BY ROLLUP (warehouse) HAVING count(DISTINCT sku) >= {FEWEST_SKUS}
        """,
        source=source,
        used=used,
    )
    for warehouse, emptied in suspects:
        here = {"source": source, "used": used if warehouse is None else [warehouse]}
        # Counts no further than it must to see that the share is harmless.
        in_stock = db.value(
            f"""
            SELECT count(*) FROM (
                SELECT FROM stock WHERE source = :source AND {_USED} AND (quantity > 0 OR {_LATELY})
                LIMIT :enough
            ) AS in_stock
            """,
            **here,
            enough=int(emptied / EMPTIED_SHARE) + 2,
        )
        if emptied > EMPTIED_SHARE * in_stock:
            db.run(f"UPDATE changes SET guard = 'emptied' WHERE {_EMPTYING}", **here)


def _mark_surge(db: Transaction, source: str, used: list[str] | None) -> None:
    """The usual cause is a price column read as stock."""
    raised, gain = db.first(
        f"""
        SELECT count(DISTINCT sku) FILTER (WHERE reported > before),
               sum(reported - coalesce(before, 0)) FILTER (WHERE guard IS NULL)
        FROM changes WHERE {_USED} AND EXISTS (SELECT FROM changes WHERE reported > before)
        """,
        used=used,
    )
    if raised < FEWEST_SKUS or gain <= 0:
        return
    # Each row adds at least a unit, so more of them than this would make the gain harmless.
    total = db.value(
        f"""
        SELECT sum(quantity) FROM (
            SELECT quantity FROM stock WHERE source = :source AND {_USED} AND quantity > 0
            LIMIT :enough
        ) AS in_stock
        """,
        source=source,
        used=used,
        enough=min(gain // (SURGE_FACTOR - 1) + 1, 2**62),
    )
    if total and total + gain >= SURGE_FACTOR * total:
        db.run(f"UPDATE changes SET guard = 'surge' WHERE {_RISING}", used=used)
