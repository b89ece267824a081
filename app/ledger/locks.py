"""Keeps apart the transactions that change many listings, which could otherwise deadlock."""

from collections.abc import Iterable

from app.db.engine import Transaction

MAY_LOOK = "pg_try_advisory_xact_lock_shared(hashtextextended('bulk/' || warehouses.source, 0))"
"""Of a row of `warehouses`: see `lock_out_onlookers`."""


def lock_for_planning(db: Transaction, sources: Iterable[str]) -> None:
    """Take this before changing what a plan is made from: each plan then sees the one before."""
    for source in sorted(sources):
        db.lock(f"plan/{source}")


def lock_for_recording(db: Transaction, channel: str, warehouses: Iterable[int]) -> None:
    """Replies are recorded side by side, but not beside a plan."""
    db.run(
        """
        SELECT pg_advisory_xact_lock_shared(hashtextextended('plan/' || source, 0))
        FROM (
            SELECT DISTINCT source FROM warehouses
            WHERE channel = :channel AND id = ANY(CAST(:warehouses AS bigint[])) ORDER BY source
        ) AS sources
        """,
        channel=channel,
        warehouses=list(warehouses),
    )


def lock_channel_for_planning(db: Transaction, channel: str) -> set[str]:
    """Lock each source that a channel draws on, and return them."""
    sources = set(db.column("SELECT source FROM warehouses WHERE channel = :name", name=channel))
    lock_for_planning(db, sources)
    return sources


def lock_out_onlookers(db: Transaction, source: str) -> None:
    """For a plan of very many listings. Until it commits, whoever looks for the first waiting one
    would have to step over all that it has written, and slow it down in doing so.
    """
    db.lock(f"bulk/{source}")
