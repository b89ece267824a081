"""Keeps each ordered unit off sale until the source has shown that it knows of it."""

from datetime import time, timedelta

from app.db.engine import Transaction
from app.ledger.locks import lock_for_planning
from app.settings.model import Settings
from app.stock import falls, plan
from app.stock.falls import DRAWN_ON, GIVEN_UP

UNMATCHED_FOR = timedelta(hours=72)
BOOKED_AHEAD = timedelta(hours=4)
"""Many book a shipment when they pack it, before the marketplace has it."""
_CLOCK_SLACK = timedelta(minutes=2)
_FEW_LINES = 200
REACTS_WITHIN = timedelta(minutes=75)
"""A source that reserves orders shows it by then, even if it is exported hourly."""

DUE = """
    LATERAL (SELECT CASE WHEN :free THEN made_at ELSE shipped_at END AS fall_due_at) AS event,
    LATERAL (SELECT coalesce(
        fall_due_at + CAST(:lag AS interval),
        (date(fall_due_at AT TIME ZONE :zone) + 1 + CAST(:next_day AS time)) AT TIME ZONE :zone
    ) AS due_at) AS due
"""
"""Of an order line: when its source should fall, and when the lag ends. Takes `lag_parameters`."""

_WANTED = f"""
    SELECT line.id AS line, coalesce(recipes.sku, named.item) AS sku, place.from_warehouses,
           line.quantity * coalesce(recipes.units, 1) AS units, due.due_at,
           CASE WHEN line.state = 'cancelled' THEN NULL
                -- The fall by which a source reserves an order is no write-off.
                WHEN line.state = 'out_of_stock' THEN greatest(
                    CASE WHEN :free THEN least(due.due_at, line.changed_at) ELSE made_at END,
                    line.changed_at - :booked_ahead)
                WHEN :free THEN made_at - :slack
                WHEN line.state = 'shipped'
                    THEN greatest(made_at - :slack, shipped_after - :booked_ahead)
           END AS falls_from,
           -- Its fall was due before we could have seen it. The lag still holds it.
           line.state IN ('open', 'shipped') AND coalesce(
               fall_due_at <= greatest(sources.first_as_of, line.inherited_at), false
           ) AS before_our_time
    FROM order_lines AS line
    JOIN warehouses AS place ON (place.channel, place.id) = (line.channel, line.warehouse)
    JOIN sources ON sources.name = place.source
    LEFT JOIN offers ON (offers.channel, offers.offer) = (line.channel, line.offer)
    CROSS JOIN LATERAL (SELECT coalesce(offers.item, line.offer) AS item) AS named
    LEFT JOIN recipes ON recipes.item = named.item, {DUE}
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
            falls_from = excluded.falls_from, due_at = excluded.due_at, matched = excluded.matched,
            judged_at = CASE WHEN kept.due_at = excluded.due_at THEN kept.judged_at END
    )
    DELETE FROM reservations WHERE source = :source AND (line, sku) IN (
        SELECT line, sku FROM order_lines JOIN reservations ON line = id
        WHERE source = :source AND NOT settled
        EXCEPT SELECT line, sku FROM wanted
    )
    RETURNING sku
"""

_HOLD = f"""
    UPDATE reservations SET held = now_held, judged_at = now_judged_at, fell_when_made = fell
    FROM (
        SELECT line, sku, CASE
            WHEN state = 'cancelled' OR released OR {GIVEN_UP} THEN 0
            WHEN state = 'out_of_stock' THEN CASE WHEN matched = 0 AND (
                as_of IS NULL
                OR EXISTS (SELECT FROM stock WHERE {DRAWN_ON.format("stock")} AND quantity > 0)
                -- Its zero may be the order's own reserve, which it is about to undo.
                OR :free AND as_of < order_lines.changed_at + :unmatched_for
            ) THEN units ELSE 0 END
            WHEN as_of >= due_at THEN units - matched
            ELSE units
        END AS now_held,
        coalesce(judged_at, CASE WHEN as_of >= due_at THEN as_of END) AS now_judged_at,
        fell_when_made OR state = 'open' AND NOT :free AND EXISTS (
            SELECT FROM falls WHERE {DRAWN_ON.format("falls")} AND falls.units > 0
              AND falls.as_of BETWEEN made_at - :slack AND made_at + :reacts_within
        ) AS fell
        FROM order_lines JOIN reservations ON line = id JOIN sources ON name = source
        WHERE source = :source AND NOT settled
    ) AS judged
    WHERE (reservations.line, source, reservations.sku) = (judged.line, :source, judged.sku)
      AND (held, judged_at, fell_when_made) IS DISTINCT FROM (now_held, now_judged_at, fell)
    RETURNING reservations.sku
"""

_COUNT_LINES = """
    SELECT (SELECT count(*) FROM order_lines WHERE NOT settled) AS unsettled, reltuples AS expected
    FROM pg_class WHERE oid = CAST('order_lines_unsettled' AS regclass)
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
    lines = db.first(_COUNT_LINES)
    if not lines.unsettled:
        return
    # A first poll brings orders faster than statistics follow, and a planner that expects a few
    # would compare each with every other.
    flood = lines.unsettled > 2 * lines.expected + _FEW_LINES
    if flood:
        db.refresh_statistics("order_lines", "falls")
    terms = {
        **lag_parameters(settings, source),
        "booked_ahead": BOOKED_AHEAD,
        "slack": _CLOCK_SLACK,
        "unmatched_for": UNMATCHED_FOR,
        "reacts_within": REACTS_WITHIN,
    }
    dropped = db.column(_RESERVE, **terms)
    if flood:
        db.refresh_statistics("reservations")
    falls.match(db, source, UNMATCHED_FOR)
    changed = db.column(_HOLD, **terms)
    db.run(_CLOSE_LINES, source=source)
    plan.plan_names(db, source, {*dropped, *changed})


def lag_parameters(settings: Settings, source: str) -> dict[str, object]:
    config = settings.sources[source]
    return {
        "source": source,
        "free": config.figure == "free",
        "lag": config.lag if isinstance(config.lag, timedelta) else None,
        "next_day": config.lag if isinstance(config.lag, time) else None,
        "zone": settings.timezone.key,
    }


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
