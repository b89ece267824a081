"""Matches the units by which a source fell to the orders that explain them."""

import json
from collections import Counter
from datetime import timedelta

from app.db.engine import Transaction

DRAWN_ON = """
    ({0}.source, {0}.sku) = (reservations.source, reservations.sku)
    AND coalesce({0}.warehouse = ANY(from_warehouses), true)
"""
"""Whether a row of the table that is formatted in is of the stock that a reservation draws on."""

GIVEN_UP = """
    coalesce(state = 'shipped'
             AND sources.as_of >= greatest(shipped_at + :unmatched_for, due_at), false)
"""
"""Whether an order shipped so long ago that no fall is waited for."""

# The fall may have been another order's, such as a part of the posting that was split.
_GIVE_BACK = """
    WITH cancelled AS (
        SELECT reservations.* FROM order_lines JOIN reservations ON line = id
        WHERE source = :source AND NOT settled AND state = 'cancelled' AND matched > 0
    ), unmatched AS (
        UPDATE reservations SET matched = 0, matched_at = NULL
        WHERE (line, source, sku) IN (SELECT line, source, sku FROM cancelled)
    )
    INSERT INTO falls (source, sku, warehouse, units, as_of)
    SELECT source, sku, coalesce(from_warehouses[1], ''), matched, now() FROM cancelled
"""

_RECORD_MATCHES = """
    WITH matches AS (
        SELECT * FROM json_to_recordset(:matches)
            AS _ (line bigint, sku text COLLATE "C", fall bigint, units bigint, as_of timestamptz)
    ), used AS (
        UPDATE falls SET units = units - taken
        FROM (SELECT fall, sum(units) AS taken FROM matches GROUP BY fall) AS _ WHERE id = fall
    )
    UPDATE reservations SET matched = matched + found.units, matched_at = found.as_of
    FROM (
        SELECT line, sku, sum(units) AS units, max(as_of) AS as_of FROM matches GROUP BY line, sku
    ) AS found
    WHERE (reservations.line, source, reservations.sku) = (found.line, :source, found.sku)
"""


def match(db: Transaction, source: str, unmatched_for: timedelta) -> None:
    """Each unit that the source fell by matches one ordered unit: shipped ones, then the oldest.

    A shortage comes last, since a fall that an order explains is no write-off.
    """
    db.run(_GIVE_BACK, source=source)
    pairs = db.all(
        f"""
        SELECT line, reservations.sku, reservations.units - matched AS wanted,
               falls.id AS fall, falls.units AS fallen, falls.as_of
        FROM order_lines
        JOIN reservations ON line = order_lines.id
        JOIN sources ON name = source
        JOIN falls ON {DRAWN_ON.format("falls")} AND falls.as_of >= falls_from AND falls.units > 0
        WHERE name = :source AND NOT settled AND matched < reservations.units AND NOT {GIVEN_UP}
        ORDER BY state <> 'shipped', state = 'out_of_stock', made_at, line, falls.as_of, falls.id
        """,
        source=source,
        unmatched_for=unmatched_for,
    )
    matched: Counter[tuple[int, str]] = Counter()
    used: Counter[int] = Counter()
    matches = []
    for pair in pairs:
        if units := min(pair.wanted - matched[pair.line, pair.sku], pair.fallen - used[pair.fall]):
            matched[pair.line, pair.sku] += units
            used[pair.fall] += units
            matches.append({**pair._asdict(), "units": units})
    if matches:
        db.run(_RECORD_MATCHES, source=source, matches=json.dumps(matches, default=str))
