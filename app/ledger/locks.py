"""Keeps apart the transactions that change many listings, which could otherwise deadlock."""

from collections.abc import Iterable

from app.db.engine import Transaction, lock_key

_PLAN, _BULK = "plan/", "bulk/"

MAY_LOOK = f"""pg_try_advisory_xact_lock_shared({lock_key(f"'{_BULK}' || warehouses.source")})"""
"""Of a row of `warehouses`: see `lock_out_onlookers`."""


def lock_for_planning(db: Transaction, sources: Iterable[str]) -> None:
    """Take this before changing what a plan is made from: each plan then sees the one before."""
    for source in sorted(sources):
        db.lock(_PLAN + source)


def lock_for_recording(db: Transaction, channel: str, warehouses: Iterable[int]) -> None:
    """Replies are recorded side by side, but not beside a plan."""
    db.queue(
        f"""
        SELECT pg_advisory_xact_lock_shared({lock_key(f"'{_PLAN}' || source")})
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
    db.lock(_BULK + source)
