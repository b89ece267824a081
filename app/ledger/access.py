"""Which of a channel's listings may be written just now."""

from dataclasses import dataclass
from datetime import timedelta

from app.channels.protocol import Warehouse, Warehouses
from app.db.engine import Transaction
from app.db.jobs import BEHIND
from app.db.warehouses import REACHABLE

_SHORTEST_FRESHNESS = timedelta(seconds=10)
_OF_A_CHANNEL = "job.kind IN ('orders', 'catalogue')"

SENDABLE = """(
    (NOT :only_sell_outs OR urgency = 0) AND (
        NOT :blind OR desired = 0 OR desired < seen AND seen_at > now() - CAST(:fresh AS interval)
    )
)"""
"""Of a listing. Blind to orders, a "decrease" from 10 to 9 could restore units that were sold."""


@dataclass(frozen=True)
class Access:
    channel: str
    warehouses: Warehouses
    only_sell_outs: bool
    """Another channel on the same stock has yet to tell of its orders."""
    blind: bool
    """Its orders cannot be read."""
    fresh: timedelta
    """How long a read-back stands in for them."""

    @property
    def parameters(self) -> dict[str, object]:
        return {
            "channel": self.channel,
            "warehouses": list(self.warehouses),
            "only_sell_outs": self.only_sell_outs,
            "blind": self.blind,
            "fresh": self.fresh,
        }


def current(db: Transaction, channel: str, *, even_if_behind: bool = False) -> Access:
    """Leaves out a warehouse while its source or its channel is behind."""
    rows = db.all(
        f"""
        SELECT id, warehouses.name, route, orders.interval,
               orders.name IS NOT NULL AND (
                   orders.error IS NOT NULL OR coalesce(
                       orders.succeeded_at < now() - 2 * orders.interval - interval '10 seconds',
                       true
                   )
               ) AS blind,
               NOT :even_if_behind AND EXISTS (
                   SELECT FROM jobs AS job JOIN warehouses AS other ON other.channel = job.name
                   WHERE other.source = warehouses.source AND {_OF_A_CHANNEL} AND {BEHIND}
               ) AS only_sell_outs
        FROM warehouses
        JOIN channels ON channels.name = warehouses.channel
        LEFT JOIN jobs AS orders ON orders.kind = 'orders' AND orders.name = warehouses.channel
        WHERE warehouses.channel = :channel AND live AND paused_at IS NULL AND {REACHABLE}
          AND (:even_if_behind OR NOT EXISTS (
              SELECT FROM jobs AS job
              WHERE {BEHIND} AND (job.kind = 'sync' AND job.name = warehouses.source
                                  OR {_OF_A_CHANNEL} AND job.name = warehouses.channel)
          ))
        """,
        channel=channel,
        even_if_behind=even_if_behind,
    )
    return Access(
        channel,
        {row.id: Warehouse(row.id, row.name, route=row.route) for row in rows},
        only_sell_outs=any(row.only_sell_outs for row in rows),
        blind=any(row.blind for row in rows),
        fresh=max([_SHORTEST_FRESHNESS, *(row.interval for row in rows if row.interval)]),
    )
