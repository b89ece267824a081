"""Takes the most urgent listings out of the ledger, one request's worth at a time."""

from datetime import timedelta

from msgspec import Struct

from app.channels.protocol import Figure, Limits
from app.db.engine import Transaction
from app.db.urgency import BY_URGENCY
from app.ledger.access import SENDABLE, Access
from app.settings.timers import Timers

_ONE_FOR_OLDEST_IN = 20

_DUE = f"""
    FROM listings
    WHERE channel = :channel AND warehouse = wanted.id
      AND urgency IS NOT NULL AND next_attempt_at <= now() AND {SENDABLE}
"""
_EACH_WAREHOUSE = "FROM unnest(CAST(:warehouses AS bigint[])) AS wanted (id)"


def _first(count: str, order: str, *, where: str = "true") -> str:
    """A query that locks that many of the listings that are due."""
    return f"""
        SELECT due.* {_EACH_WAREHOUSE}, LATERAL (
            SELECT ctid AS place, warehouse, offer, desired, suspect, urgency, differs_since
            {_DUE} AND {where} ORDER BY {order} LIMIT {count} FOR UPDATE SKIP LOCKED
        ) AS due
        ORDER BY {order} LIMIT {count}
    """


_REST = ":size - (SELECT count(*) FROM oldest)"
_NOT_OLDEST = "ctid <> ALL(ARRAY(SELECT place FROM oldest))"

# A few places go to the longest waiting, so that none starves. Suspects travel only with their
# own half of a refused request, so they hold up nobody. A listing that is planned anew while this
# runs is left for the next batch.
_CLAIM = f"""
    WITH oldest AS ({_first(":for_oldest", "differs_since")}),
         urgent AS ({_first(_REST, BY_URGENCY, where=_NOT_OLDEST)})
    UPDATE listings
    SET confirmed = NULL, version = version + 1, leased_version = version + 1,
        lowest = least(lowest, desired), highest = greatest(highest, desired),
        next_attempt_at = now() + :lease, written_at = now(), leased = true,
        -- Still leased: its last request was never answered for, and may yet land.
        resend_at = CASE WHEN leased THEN now() + :resend ELSE resend_at END,
        adopting = false, seen = NULL, short_since = NULL,
        seen_on_sale = seen_on_sale AND desired > 0
    WHERE ctid = ANY(ARRAY(
        SELECT place FROM (
            SELECT place, suspect, first_value(suspect) OVER (ORDER BY {BY_URGENCY}) AS leader,
                   sum(octet_length(CAST(to_json(offer) AS text))) OVER (
                       PARTITION BY suspect ORDER BY urgency > 0, is_oldest DESC, {BY_URGENCY}
                       ROWS UNBOUNDED PRECEDING
                   ) AS bytes
            FROM (SELECT *, true AS is_oldest FROM oldest
                  UNION ALL SELECT *, false FROM urgent) AS _
        ) AS _
        WHERE suspect IS NOT DISTINCT FROM leader AND coalesce(bytes <= :offer_bytes, true)
    ))
    RETURNING warehouse, offer, desired, version, setbacks,
              CASE WHEN urgency = 0 THEN now() - differs_since END
"""


class Claim(Struct, eq=False):
    figure: Figure
    version: int
    setbacks: int
    sold_out_for: timedelta | None


def count_due(db: Transaction, access: Access, *, up_to: int) -> int:
    _keep_to_index_order(db)
    count: int = db.value(
        f"""
        SELECT count(*) {_EACH_WAREHOUSE},
        LATERAL (SELECT {_DUE} ORDER BY {BY_URGENCY} LIMIT :up_to) AS due
        """,
        **access.parameters,
        up_to=up_to,
    )
    return count


def claim(
    db: Transaction, access: Access, limits: Limits, timers: Timers, *, number: int
) -> list[Claim]:
    """Lease the channel's batch of this `number`, and mark it unknown. Commit before sending it."""
    _keep_to_index_order(db)
    parameters = access.parameters
    if limits.one_warehouse and len(access.warehouses) > 1:
        parameters["warehouses"] = _next_warehouse(db, access, number)
    leased = db.all(
        _CLAIM,
        **parameters,
        size=limits.batch_size,
        for_oldest=limits.batch_size // _ONE_FOR_OLDEST_IN,
        offer_bytes=limits.offer_bytes,
        lease=timers.lease,
        resend=timers.resend,
    )
    return [Claim(Figure(*row[:3]), *row[3:]) for row in leased]


def _next_warehouse(db: Transaction, access: Access, number: int) -> list[int]:
    """That of the most urgent listing; now and then, if none has sold out, that of the oldest."""
    first = db.all(_first("1", BY_URGENCY), **access.parameters)
    if first and first[0].urgency > 0 and (number + 1) % _ONE_FOR_OLDEST_IN == 0:
        first = db.all(_first("1", "differs_since"), **access.parameters)
    return [listing.warehouse for listing in first]


def _keep_to_index_order(db: Transaction) -> None:
    # A backlog appears faster than statistics follow, and a planner that expects a few rows
    # would sort a million of them for every batch.
    db.queue("SET LOCAL enable_sort = off")
