"""Puts listings back in the queue, when what the marketplace shows can no longer be vouched for."""

from app.db.engine import Transaction
from app.ledger.access import Access

START_WAITING = "differs_since = CASE WHEN urgency IS NULL THEN now() ELSE differs_since END"

UNKNOWN = f"confirmed = NULL, version = version + 1, short_since = NULL, {START_WAITING}"
"""For an UPDATE of listings. With the version raised, no reply in flight can confirm them."""

MAYBE_OVERWRITTEN = f"{UNKNOWN}, highest = greatest(highest, 1)"
"""A late request or a cancelled order may have raised it, so a zero is as urgent as a sell-out."""

_SWEEP_SIZE = 20_000


def resend_all(db: Transaction, source: str) -> None:
    db.run(
        f"""
        UPDATE listings SET {UNKNOWN}, parked_until = NULL, adopting = false, setbacks = 0
        FROM warehouses
        WHERE (listings.channel, listings.warehouse) = (warehouses.channel, warehouses.id)
          AND source = :source AND live AND desired IS NOT NULL
        """,
        source=source,
    )


def adopt_afresh(db: Transaction, channel: str, warehouse: int | None = None) -> None:
    """Have the marketplace's own figures read before any more are written."""
    db.run(
        f"""
        UPDATE listings SET {UNKNOWN}, adopting = true, check_at = now()
        WHERE channel = :channel AND warehouse = coalesce(:warehouse, warehouse)
        """,
        channel=channel,
        warehouse=warehouse,
    )


def wake_overdue(db: Transaction) -> None:
    """End the long waits that are over: of parked listings, and for a request to land late."""
    for column, change in [("parked_until", START_WAITING), ("resend_at", MAYBE_OVERWRITTEN)]:
        db.run(
            f"""
            UPDATE listings SET {column} = NULL, {change}
            WHERE (channel, warehouse, offer) IN (
                SELECT channel, warehouse, offer FROM listings WHERE {column} <= now()
                ORDER BY {column} LIMIT :most FOR UPDATE SKIP LOCKED
            )
            """,
            most=_SWEEP_SIZE,
        )


def check_decreases(db: Transaction, access: Access) -> None:
    """Ask for the fresh read-back that a decrease needs while orders cannot be read."""
    db.run(
        """
        UPDATE listings SET check_at = now()
        WHERE (channel, warehouse, offer) IN (
            SELECT channel, warehouse, offer FROM listings
            WHERE channel = :channel AND warehouse = ANY(CAST(:warehouses AS bigint[]))
              AND urgency = 1 AND next_attempt_at <= now() AND check_at IS NULL
              AND (seen IS NULL OR seen_at <= now() - CAST(:fresh AS interval))
            LIMIT :most FOR UPDATE SKIP LOCKED
        )
        """,
        **access.parameters,
        most=_SWEEP_SIZE,
    )
