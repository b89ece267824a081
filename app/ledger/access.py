"""Which of a channel's listings may be written just now."""

from dataclasses import dataclass
from datetime import timedelta

from app.channels.protocol import Warehouse, Warehouses
from app.db.engine import Transaction
from app.db.jobs import BEHIND

_SHORTEST_FRESHNESS = timedelta(seconds=10)

REACHABLE = "(route IS NOT NULL AND NOT missing AND coalesce(refused_until <= now(), true))"
"""Of a row of `warehouses`: the account has it, and has not just refused it."""

SENDABLE = """(
    NOT :blind OR desired = 0 OR (desired < seen AND seen_at > now() - CAST(:fresh AS interval))
)"""
"""Of a listing. Blind to orders, a "decrease" from 10 to 9 could restore units that were sold."""


@dataclass(frozen=True)
class Access:
    channel: str
    warehouses: Warehouses
    blind: bool
    """Its orders cannot be read."""
    fresh: timedelta
    """How long a read-back stands in for them."""

    @property
    def parameters(self) -> dict[str, object]:
        return {
            "channel": self.channel,
            "warehouses": list(self.warehouses),
            "blind": self.blind,
            "fresh": self.fresh,
        }


def current(db: Transaction, channel: str, *, even_if_behind: bool = False) -> Access:
    """Leaves out a warehouse whose source, or any channel on the same source, is behind."""
    rows = db.all(
        f"""
        SELECT id, warehouses.name, route, orders.interval,
               orders.name IS NOT NULL AND (
                   orders.error IS NOT NULL OR coalesce(
                       orders.succeeded_at < now() - 2 * orders.interval - interval '10 seconds',
                       true
                   )
               ) AS blind
        FROM warehouses
        JOIN channels ON channels.name = warehouses.channel
        LEFT JOIN jobs AS orders ON orders.kind = 'orders' AND orders.name = warehouses.channel
        WHERE warehouses.channel = :channel AND live AND paused_at IS NULL AND {REACHABLE}
          AND (:even_if_behind OR NOT EXISTS (
              SELECT FROM jobs AS job
              WHERE {BEHIND} AND CASE job.kind
                  WHEN 'sync' THEN job.name = warehouses.source
                  WHEN 'read_back' THEN false
                  ELSE job.name IN (SELECT channel FROM warehouses AS other
                                    WHERE other.source = warehouses.source)
              END
          ))
        """,
        channel=channel,
        even_if_behind=even_if_behind,
    )
    return Access(
        channel,
        {row.id: Warehouse(row.id, row.name, route=row.route) for row in rows},
        blind=any(row.blind for row in rows),
        fresh=max([_SHORTEST_FRESHNESS, *(row.interval for row in rows if row.interval)]),
    )
