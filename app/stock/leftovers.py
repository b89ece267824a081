"""What stays behind when a warehouse, a channel or a source is taken out of the config."""

from datetime import timedelta

from app.db import jobs
from app.db.engine import Transaction
from app.db.jobs import CHANNEL_KINDS, Job
from app.ledger.locks import lock_for_planning
from app.settings.model import Settings
from app.stock import plan

REMEMBERED_FOR = timedelta(days=7)
"""Meanwhile it is reported with what it still shows, and its open orders keep their units."""

_BY_WAREHOUSE = ("listings", "exceptions", "differences", "order_lines")
_RENAMED = """
    FROM warehouses AS old
    JOIN channels AS was ON was.name = old.channel
    JOIN channels AS now_is USING (account)
    JOIN warehouses AS kept ON (kept.channel, kept.id) = (now_is.name, old.id)
    WHERE old.removed_at IS NOT NULL AND kept.removed_at IS NULL
"""


def mark_removed(db: Transaction, settings: Settings) -> None:
    kept = [(name, w.id) for name, config in settings.channels.items() for w in config.warehouses]
    db.run(
        """
        UPDATE warehouses SET removed_at = now(), live = false, last_units = 0
        WHERE removed_at IS NULL AND (channel, id) NOT IN :kept
        """,
        kept=tuple(kept),
    )
    _follow_renaming(db)
    # What an order held of a source that its warehouse no longer draws on.
    db.run(
        """
        DELETE FROM reservations USING order_lines, warehouses AS place
        WHERE line = order_lines.id AND reservations.source <> place.source
          AND (order_lines.channel, warehouse) = (place.channel, place.id)
        """
    )
    # Nobody would ever see these orders end.
    db.run(
        "DELETE FROM order_lines WHERE channel = ANY(CAST(:channels AS text[]))",
        channels=[name for name, config in settings.channels.items() if not config.orders],
    )


def forget_channel(db: Transaction, channel: str) -> None:
    for table in (*_BY_WAREHOUSE, "offers", "catalogue_pages", "warehouses"):
        db.run(f"DELETE FROM {table} WHERE channel = :channel", channel=channel)
    db.run("DELETE FROM holds WHERE channel = :channel AND found", channel=channel)
    db.run("DELETE FROM gates WHERE owner = :channel AND lane <> 'sync'", channel=channel)
    db.run("DELETE FROM channels WHERE name = :channel", channel=channel)
    for kind in CHANNEL_KINDS:
        jobs.start_over(db, Job(kind, channel))


def forget_idle_gates(db: Transaction) -> None:
    """A closed gate of something that no longer runs would be reported for ever."""
    db.run(
        """
        DELETE FROM gates
        WHERE lane IN ('sync', 'orders', 'catalogue', 'read_back', 'write') AND NOT EXISTS (
            SELECT FROM jobs WHERE name = owner AND kind = replace(lane, 'write', 'catalogue')
        )
        """
    )


def forget_removed(db: Transaction, settings: Settings) -> None:
    old = "FROM warehouses WHERE removed_at < now() - :age"
    sources = set(db.column(f"SELECT source {old}", age=REMEMBERED_FOR))
    if not sources:
        return
    lock_for_planning(db, sources)
    _forget_warehouses(db, f"SELECT channel, id {old}", age=REMEMBERED_FOR)
    for source in sources - {*settings.sources, *db.column("SELECT source FROM warehouses")}:
        db.run("DELETE FROM stock WHERE source = :source", source=source)
        db.run("DELETE FROM sources WHERE name = :source", source=source)
    for source in sources:
        plan.plan_all(db, source)


def _follow_renaming(db: Transaction) -> None:
    """Holds and a pause go with a channel. Its orders are read again, and must not count twice."""
    db.run(
        f"""
        UPDATE holds SET channel = kept.channel {_RENAMED} AND holds.channel = old.channel
          AND (holds.warehouse = old.id OR holds.warehouse IS NULL AND NOT EXISTS (
              SELECT FROM warehouses WHERE channel = old.channel AND removed_at IS NULL
          ))
        """
    )
    db.run(
        f"""
        UPDATE channels SET paused_at = was.paused_at {_RENAMED}
          AND channels.name = kept.channel AND was.paused_at IS NOT NULL
        """
    )
    _forget_warehouses(db, f"SELECT old.channel, old.id {_RENAMED}")


def _forget_warehouses(db: Transaction, query: str, **parameters: object) -> None:
    for table in (*_BY_WAREHOUSE, "holds"):
        db.run(f"DELETE FROM {table} WHERE (channel, warehouse) IN ({query})", **parameters)
    db.run(f"DELETE FROM warehouses WHERE (channel, id) IN ({query})", **parameters)
    for channel in db.column("SELECT name FROM channels EXCEPT SELECT channel FROM warehouses"):
        forget_channel(db, channel)
