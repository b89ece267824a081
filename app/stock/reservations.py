"""Keeps each ordered unit off sale until the source has shown that it knows of it."""

from collections import defaultdict
from datetime import time, timedelta

from app.db.engine import Record, Transaction
from app.ledger.locks import lock_for_planning
from app.settings.model import Settings
from app.stock import plan

UNMATCHED_FOR = timedelta(hours=72)
BOOKED_AHEAD = timedelta(hours=4)
"""Many book a shipment when they pack it, before the marketplace has it."""
_CLOCK_SLACK = timedelta(minutes=2)

_WANTED = """
    SELECT line.id AS line, coalesce(recipes.sku, named.item) AS sku, place.from_warehouses,
           line.quantity * coalesce(recipes.units, 1) AS units, due.due_at,
           CASE WHEN line.state = 'out_of_stock'
                    THEN greatest(made_at, line.changed_at - :booked_ahead)
                WHEN line.state = 'cancelled' THEN NULL
                WHEN :free THEN made_at - :slack
                WHEN line.state = 'shipped'
                    THEN greatest(made_at - :slack, shipped_after - :booked_ahead)
           END AS falls_from,
           -- Its fall was due before we could have seen it.
           line.state <> 'out_of_stock' AND coalesce(
               due.due_at <= greatest(sources.first_as_of, line.inherited_at), false
           ) AS before_our_time
    FROM order_lines AS line
    JOIN warehouses AS place ON (place.channel, place.id) = (line.channel, line.warehouse)
    JOIN sources ON sources.name = place.source
    LEFT JOIN offers ON (offers.channel, offers.offer) = (line.channel, line.offer)
    CROSS JOIN LATERAL (SELECT coalesce(offers.item, line.offer) AS item) AS named
    LEFT JOIN recipes ON recipes.item = named.item
    CROSS JOIN LATERAL (SELECT CASE WHEN :free THEN made_at ELSE shipped_at END AS at) AS event
    CROSS JOIN LATERAL (SELECT coalesce(
        event.at + CAST(:lag AS interval),
        (CAST(event.at AT TIME ZONE :zone AS date) + 1 + CAST(:next_day AS time)) AT TIME ZONE :zone
    ) AS due_at) AS due
    WHERE NOT line.settled AND place.source = :source
"""

# Worked out afresh each time, so that an open order follows a change of recipe or of the lag.
_RESERVE = f"""
    WITH wanted AS ({_WANTED}), kept AS (
        INSERT INTO reservations AS kept
            (line, source, sku, from_warehouses, units, falls_from, due_at, matched)
        SELECT wanted.line, :source, wanted.sku, wanted.from_warehouses, wanted.units,
               wanted.falls_from, wanted.due_at, now_matched
        FROM wanted
        LEFT JOIN reservations AS old
            ON (old.line, old.source, old.sku) = (wanted.line, :source, wanted.sku),
        LATERAL (SELECT CASE WHEN before_our_time THEN wanted.units
                             ELSE least(coalesce(old.matched, 0), wanted.units)
                        END AS now_matched) AS _
        WHERE (old.from_warehouses, old.units, old.falls_from, old.due_at, old.matched)
            IS DISTINCT FROM
            (wanted.from_warehouses, wanted.units, wanted.falls_from, wanted.due_at, now_matched)
        ON CONFLICT (line, source, sku) DO UPDATE
        SET from_warehouses = excluded.from_warehouses, units = excluded.units,
            falls_from = excluded.falls_from, due_at = excluded.due_at, matched = excluded.matched
    )
    DELETE FROM reservations USING order_lines
    WHERE source = :source AND id = line AND NOT settled
      AND NOT EXISTS (
          SELECT FROM wanted WHERE (line, sku) = (reservations.line, reservations.sku)
      )
    RETURNING sku
"""

_HOLD = """
    UPDATE reservations SET held = now_held FROM (
        SELECT line, sku, CASE
            WHEN state = 'cancelled' OR released THEN 0
            WHEN state = 'out_of_stock' THEN CASE WHEN matched = 0 AND (as_of IS NULL OR EXISTS (
                SELECT FROM stock
                WHERE (source, sku) = (reservations.source, reservations.sku) AND quantity > 0
            )) THEN units ELSE 0 END
            WHEN as_of >= greatest(shipped_at + :unmatched_for, due_at) AND state = 'shipped' THEN 0
            WHEN as_of >= due_at THEN units - matched
            ELSE units
        END AS now_held
        FROM order_lines JOIN reservations ON line = id JOIN sources ON name = source
        WHERE source = :source AND NOT settled
    ) AS judged
    WHERE (reservations.line, source, reservations.sku) = (judged.line, :source, judged.sku)
      AND held <> now_held
    RETURNING reservations.sku
"""

_CLOSE_LINES = """
    UPDATE order_lines SET settled = true FROM warehouses AS place
    WHERE NOT settled AND state <> 'open' AND place.source = :source
      AND (place.channel, place.id) = (order_lines.channel, order_lines.warehouse)
      AND NOT EXISTS (SELECT FROM reservations WHERE line = order_lines.id AND held > 0)
"""


def settle(db: Transaction, settings: Settings, source: str) -> None:
    """Bring what orders hold of a source up to date, and plan what that changes."""
    lock_for_planning(db, [source])
    if not db.value("SELECT EXISTS (SELECT FROM order_lines WHERE NOT settled)"):
        return
    config = settings.sources[source]
    dropped = db.column(
        _RESERVE,
        source=source,
        free=config.figure == "free",
        lag=config.lag if isinstance(config.lag, timedelta) else None,
        next_day=config.lag if isinstance(config.lag, time) else None,
        zone=settings.timezone.key,
        booked_ahead=BOOKED_AHEAD,
        slack=_CLOCK_SLACK,
    )
    _match_falls(db, source)
    changed = db.column(_HOLD, source=source, unmatched_for=UNMATCHED_FOR)
    db.run(_CLOSE_LINES, source=source)
    plan.plan_names(db, source, {*dropped, *changed})


def forget_old_falls(db: Transaction) -> None:
    """A fall is kept for as long as an order that is yet to be polled could match it."""
    db.run(
        """
        DELETE FROM falls WHERE as_of < (
            SELECT greatest(coalesce(min(succeeded_at), now()), now() - :longest) - :booked_ahead
            FROM jobs WHERE kind = 'orders'
        )
        """,
        longest=UNMATCHED_FOR,
        booked_ahead=BOOKED_AHEAD + _CLOCK_SLACK,
    )


def _match_falls(db: Transaction, source: str) -> None:
    """Each unit that the source fell by matches one ordered unit: shipped ones, then the oldest."""
    pairs = db.all(
        """
        SELECT line, reservations.sku, reservations.units - matched AS wanted,
               falls.id AS fall, falls.units AS fallen, as_of
        FROM order_lines
        JOIN reservations ON line = order_lines.id
        JOIN falls USING (source, sku)
        WHERE source = :source AND NOT settled AND matched < reservations.units
          AND as_of >= falls_from AND coalesce(falls.warehouse = ANY(from_warehouses), true)
        ORDER BY state <> 'shipped', made_at, line, as_of, falls.id
        """,
        source=source,
    )
    matched: defaultdict[tuple[int, str], int] = defaultdict(int)
    used: defaultdict[int, int] = defaultdict(int)
    for pair in pairs:
        units = min(pair.wanted - matched[pair.line, pair.sku], pair.fallen - used[pair.fall])
        if units:
            matched[pair.line, pair.sku] += units
            used[pair.fall] += units
            _match(db, source, pair, units)
    if used:
        db.run("DELETE FROM falls WHERE id = ANY(:used) AND units = 0", used=list(used))


def _match(db: Transaction, source: str, pair: Record, units: int) -> None:
    db.run(
        """
        WITH used AS (UPDATE falls SET units = units - :units WHERE id = :fall)
        UPDATE reservations SET matched = matched + :units, matched_at = :as_of
        WHERE (line, source, sku) = (:line, :source, :sku)
        """,
        **pair._asdict(),
        source=source,
        units=units,
    )
