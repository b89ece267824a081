"""How much waits in the ledger."""

from dataclasses import dataclass

from app.db.engine import Transaction


@dataclass(frozen=True)
class Backlog:
    waiting: int
    sold_out: int
    parked: int


def backlogs(db: Transaction) -> dict[str, Backlog]:
    """By channel, of the warehouses that are written to. Reads only what waits or is parked."""
    listings = "FROM listings WHERE channel = warehouses.channel AND warehouse = warehouses.id"
    rows = db.all(
        f"""
        SELECT channel,
               sum((SELECT count(*) {listings} AND urgency IS NOT NULL AND live)),
               sum((SELECT count(*) {listings} AND urgency = 0 AND live)),
               sum((SELECT count(*) {listings} AND refusal IS NOT NULL AND live))
        FROM warehouses GROUP BY channel ORDER BY channel
        """
    )
    return {channel: Backlog(*map(int, counts)) for channel, *counts in rows}
