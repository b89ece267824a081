"""Takes the most urgent listings out of the ledger, one request's worth at a time."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from app.channels.protocol import Channel, Figure
from app.db.engine import Record, Transaction
from app.ledger.access import SENDABLE, Access
from app.settings.timers import Timers

_SHARE_FOR_OLDEST = 0.05

_DUE = f"""
    FROM listings
    WHERE channel = :channel AND warehouse = wanted.id
      AND urgency IS NOT NULL AND next_attempt_at <= now() AND {SENDABLE}
"""
_EACH_WAREHOUSE = "FROM unnest(CAST(:warehouses AS bigint[])) AS wanted (id)"


class Claim(NamedTuple):
    figure: Figure
    version: int
    setbacks: int
    sold_out_for: timedelta | None


def count_due(db: Transaction, access: Access, *, up_to: int) -> int:
    _keep_to_index_order(db)
    count: int = db.value(
        f"""
        SELECT count(*) {_EACH_WAREHOUSE},
        LATERAL (SELECT {_DUE} ORDER BY urgency, desired LIMIT :up_to) AS due
        """,
        **access.parameters,
        up_to=up_to,
    )
    return count


def claim(db: Transaction, access: Access, channel: Channel, timers: Timers) -> list[Claim]:
    """Lease a batch and mark it unknown. Commit before sending it."""
    candidates = _candidates(db, access, channel.limits.batch_size)
    if not candidates:
        return []
    # Suspects travel only with their own half of a refused request, so they hold up nobody.
    rows = {
        Figure(row.warehouse, row.offer, row.desired): row.place
        for row in candidates
        if row.suspect == candidates[0].suspect
    }
    leased = db.all(
        """
        UPDATE listings
        SET confirmed = NULL, version = version + 1, leased_version = version + 1,
            lowest = least(lowest, desired), highest = greatest(highest, desired),
            next_attempt_at = now() + :lease, written_at = now(), leased = true,
            -- Still leased: its last request was never answered for, and may yet land.
            resend_at = CASE WHEN leased THEN now() + :resend ELSE resend_at END,
            adopting = false, seen = NULL, short_since = NULL,
            seen_on_sale = seen_on_sale AND desired > 0
        WHERE ctid = ANY(CAST(CAST(:places AS text[]) AS tid[]))
        RETURNING warehouse, offer, desired, version, setbacks,
                  CASE WHEN urgency = 0 THEN now() - differs_since END
        """,
        places=[rows[figure] for figure in channel.fit(list(rows))],
        lease=timers.lease,
        resend=timers.resend,
    )
    return [Claim(Figure(*row[:3]), *row[3:]) for row in leased]


def _candidates(db: Transaction, access: Access, size: int) -> Sequence[Record]:
    """Locked, the most urgent first. A few places go to the longest waiting, so none starves."""
    _keep_to_index_order(db)
    urgent = _first(db, access, "urgency, desired", size)
    if len(urgent) < size:
        return urgent
    oldest = _first(db, access, "differs_since", int(size * _SHARE_FOR_OLDEST))
    ahead = size - len(oldest)
    by_place = {row.place: row for row in (*urgent[:ahead], *oldest, *urgent[ahead:])}
    return list(by_place.values())[:size]


def _first(db: Transaction, access: Access, order: str, count: int) -> Sequence[Record]:
    return db.all(
        f"""
        SELECT place, warehouse, offer, desired, suspect {_EACH_WAREHOUSE}, LATERAL (
            SELECT ctid AS place, warehouse, offer, desired, suspect, urgency, differs_since
            {_DUE} ORDER BY {order} LIMIT :count FOR UPDATE SKIP LOCKED
        ) AS due
        ORDER BY {order} LIMIT :count
        """,
        **access.parameters,
        count=count,
    )


def _keep_to_index_order(db: Transaction) -> None:
    # A backlog appears faster than statistics follow, and a planner that expects a few rows
    # would sort a million of them for every batch.
    db.queue("SET LOCAL enable_sort = off")
