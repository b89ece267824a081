"""Stores the orders that a poll found."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from app.channels.protocol import OrderLine
from app.db.engine import Transaction
from app.ledger.doubt import MAYBE_OVERWRITTEN

OVERLAP = timedelta(minutes=15)
"""An order can show up in a marketplace's list this long after the time that it bears."""
LONG_OPEN = timedelta(days=7)
"""An order that is open for longer is reported."""


class Stored(NamedTuple):
    events: int
    """How many lines were news."""
    unheld: list[str]
    """Items whose zero turned out to be an order's and not a person's. The caller plans them."""


# Where a marketplace does not say when an order shipped, it is taken to be as late as is
# plausible: a unit withheld for longer costs less than one sold twice.
_STORE = """
    WITH polled AS (
        SELECT * FROM json_to_recordset(:lines) AS _ (
            order_id text COLLATE "C", offer text COLLATE "C", warehouse bigint, quantity bigint,
            state text, made_at timestamptz, shipped_at timestamptz, unknown_status text
        )
    ), whole AS (
        SELECT * FROM polled
        UNION ALL
        -- An order comes whole, so a line that it no longer has was taken out of it.
        SELECT order_id, offer, warehouse, quantity, 'cancelled', made_at, NULL, NULL
        FROM order_lines
        WHERE channel = :channel AND state = 'open' AND order_id IN (SELECT order_id FROM polled)
          AND (order_id, offer) NOT IN (SELECT order_id, offer FROM polled)
    ), judged AS (
        SELECT whole.order_id, whole.offer, whole.warehouse, whole.quantity, whole.unknown_status,
               coalesce(known.made_at, whole.made_at) AS made_at, verdict.state,
               CASE WHEN verdict.state = 'shipped' THEN coalesce(
                   known.shipped_after, whole.shipped_at, greatest(whole.made_at, :last_poll)
               ) END AS shipped_after,
               CASE WHEN verdict.state = 'shipped' THEN coalesce(
                   known.shipped_at, least(now(), coalesce(whole.shipped_at, CASE
                       WHEN known.id IS NULL THEN whole.made_at + interval '2 days' END))
               ) END AS shipped_at
        FROM whole
        LEFT JOIN order_lines AS known
            ON known.channel = :channel
           AND (known.order_id, known.offer) = (whole.order_id, whole.offer),
        LATERAL (SELECT CASE
            -- Cancelled on its way: it is not back on the shelf.
            WHEN known.state = 'shipped' AND whole.state <> 'open' THEN 'shipped'
            -- A shortage from before our time has long been counted.
            WHEN whole.state = 'out_of_stock' AND (known.state = 'cancelled'
                 OR known.id IS NULL AND whole.made_at < now() - interval '3 days') THEN 'cancelled'
            ELSE whole.state
        END AS state) AS verdict
        WHERE (known.state, known.quantity, known.warehouse, known.unknown_status) IS DISTINCT FROM
              (verdict.state, whole.quantity, whole.warehouse, whole.unknown_status)
    )
    INSERT INTO order_lines (channel, order_id, offer, warehouse, quantity, unknown_status,
                             made_at, state, shipped_after, shipped_at, inherited_at)
    SELECT :channel, *, CASE WHEN :last_poll IS NULL THEN now() END FROM judged
    ON CONFLICT (channel, order_id, offer) DO UPDATE
    SET warehouse = excluded.warehouse, quantity = excluded.quantity, state = excluded.state,
        unknown_status = excluded.unknown_status, shipped_after = excluded.shipped_after,
        shipped_at = excluded.shipped_at, changed_at = now(), settled = false
    RETURNING id
"""


# An order can be listed later than it moves the counter, and read-back may have come in between.
_EXPLAINED = """
    WITH explained AS (
        DELETE FROM differences USING order_lines AS line
        WHERE line.id = ANY(:events) AND at > greatest(made_at, now() - :overlap)
          AND (differences.channel, differences.warehouse, differences.offer)
            = (line.channel, line.warehouse, line.offer)
          AND CASE WHEN kind = 'more' THEN state = 'cancelled' AND seen - expected <= quantity
                   ELSE id > :last_line AND expected - seen BETWEEN 1 AND quantity END
          AND times = 1
        RETURNING line.channel, line.warehouse, line.offer, kind
    )
    DELETE FROM holds USING explained JOIN offers USING (channel, offer)
    WHERE kind = 'zeroed' AND found
      AND (holds.channel, holds.warehouse, name) = (explained.channel, explained.warehouse, item)
    RETURNING name
"""


def open_orders(db: Transaction, channel: str) -> dict[str, datetime]:
    rows = db.all(
        """
        SELECT order_id, min(made_at) AS made_at FROM order_lines
        WHERE channel = :channel AND NOT settled AND state = 'open' GROUP BY order_id
        """,
        channel=channel,
    )
    return {row.order_id: row.made_at for row in rows}


def store(
    db: Transaction, channel: str, lines: Sequence[OrderLine], last_poll: datetime | None
) -> Stored:
    """Safe to repeat. The caller then settles the sources."""
    if not lines:
        return Stored(0, [])
    records = [{**line._asdict(), "order_id": line.order} for line in lines]
    last_line = db.value("SELECT coalesce(max(id), 0) FROM order_lines")
    events = db.column(
        _STORE, channel=channel, last_poll=last_poll, lines=json.dumps(records, default=str)
    )
    if not events:
        return Stored(0, [])
    # Whatever the source fell by for the order, the unit that was not there has yet to go.
    db.run(
        """
        UPDATE reservations SET matched = 0, matched_at = NULL FROM order_lines
        WHERE id = ANY(:events) AND line = id AND state = 'out_of_stock'
        """,
        events=events,
    )
    # The marketplace has moved its own counter. Old orders that a first poll finds are already in
    # the figure that read-back adopts.
    db.run(
        f"""
        UPDATE listings SET {MAYBE_OVERWRITTEN}
        WHERE desired IS NOT NULL AND (channel, warehouse, offer) IN (
            SELECT channel, warehouse, offer FROM order_lines
            WHERE id = ANY(:events) AND (:last_poll IS NOT NULL OR made_at > now() - interval '5m')
        ) AND (:last_poll IS NOT NULL OR NOT adopting)
        """,
        events=events,
        last_poll=last_poll,
    )
    unheld = db.column(_EXPLAINED, events=events, last_line=last_line, overlap=OVERLAP)
    return Stored(len(events), unheld)


def end_absent(db: Transaction, channel: str, lines: Sequence[OrderLine]) -> int:
    """A first poll finds every recent order, so any other was of an account since replaced."""
    return db.run(
        """
        UPDATE order_lines SET state = 'cancelled', changed_at = now() FROM warehouses AS place
        WHERE (place.channel, place.id) = (order_lines.channel, warehouse) AND route IS NOT NULL
          AND place.channel = :channel AND NOT settled AND state = 'open'
          AND made_at > now() - interval '14 days'  -- Well within what every channel looks back.
          AND order_id NOT IN (SELECT unnest(CAST(:found AS text[])))
        """,
        channel=channel,
        found=[line.order for line in lines],
    )


def release_shortages(
    db: Transaction, names: Collection[str], *, channel: str | None, warehouse: int | None
) -> int:
    """Free what was cancelled for lack of these SKUs, kits or aliases. The caller then settles."""
    which = """state = 'out_of_stock' AND (
        (channel, offer) IN (SELECT channel, offer FROM offers WHERE item = ANY(:names))
        OR EXISTS (SELECT FROM reservations WHERE line = id AND sku = ANY(:names))
    )"""
    return _release(db, which, names=list(names), channel=channel, warehouse=warehouse)


def release_order(
    db: Transaction, order: str, *, channel: str | None, warehouse: int | None
) -> int:
    """Free one whole order, whatever its state. The caller then settles."""
    return _release(db, "order_id = :order", order=order, channel=channel, warehouse=warehouse)


def _release(db: Transaction, which: str, **parameters: object) -> int:
    """Returns how many orders it freed."""
    freed = db.all(
        f"""
        UPDATE order_lines SET released = true
        WHERE NOT settled AND NOT released AND {which}
          AND channel = coalesce(:channel, channel) AND warehouse = coalesce(:warehouse, warehouse)
        RETURNING channel, order_id
        """,
        **parameters,
    )
    return len(set(freed))
