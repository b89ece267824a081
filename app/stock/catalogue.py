"""Stores what a channel says of its warehouses and offers, and keeps a listing for each pair."""

import json
from collections.abc import Sequence
from datetime import datetime

from app.channels.protocol import Offer, Warehouse
from app.db import jobs
from app.db.engine import Transaction
from app.stock import matching, plan

_OPEN_LISTINGS = """
    INSERT INTO listings (channel, warehouse, offer, check_at)
    SELECT channel, id, offer, now() FROM warehouses JOIN {offers} USING (channel)
    WHERE channel = :channel AND removed_at IS NULL AND {which} ORDER BY id, offer
    ON CONFLICT DO NOTHING
"""


def store_warehouses(
    db: Transaction, channel: str, found: Sequence[Warehouse], key_expires_at: datetime | None
) -> None:
    # Polls so far left out a warehouse that was not there, so the next one must be a first.
    if db.value(
        """
        SELECT true FROM jobs
        WHERE kind = 'orders' AND name = :channel AND succeeded_at IS NOT NULL AND EXISTS (
            SELECT FROM warehouses
            WHERE channel = :channel AND route IS NULL AND id = ANY(CAST(:found AS bigint[]))
        )
        """,
        channel=channel,
        found=[warehouse.id for warehouse in found],
    ):
        jobs.start_over(db, jobs.Job("orders", channel))
    db.run("UPDATE warehouses SET missing = true WHERE channel = :channel", channel=channel)
    for warehouse in found:
        db.run(
            """
            UPDATE warehouses SET missing = false, name = :name, problem = :problem, route = :route
            WHERE channel = :channel AND id = :id
            """,
            channel=channel,
            id=warehouse.id,
            name=warehouse.name,
            problem=warehouse.problem,
            route=json.dumps(dict(warehouse.route)),
        )
    db.run(
        """
        UPDATE channels SET warehouses_read_at = now(), key_expires_at = :expires_at
        WHERE name = :channel
        """,
        channel=channel,
        expires_at=key_expires_at,
    )


def open_listings(db: Transaction, channel: str, warehouse: int) -> None:
    """For a warehouse that is new in the config."""
    sql = _OPEN_LISTINGS.format(offers="offers", which="listed AND id = :warehouse")
    if db.run(sql, channel=channel, warehouse=warehouse) >= plan.MANY_ROWS:
        db.refresh_statistics("listings")


def store_offers(db: Transaction, channel: str, offers: Sequence[Offer]) -> set[str]:
    """Add a part of the round in progress. Returns the items now to be planned."""
    names = {offer: list(dict.fromkeys(names)) for offer, names in offers}
    db.run(
        "INSERT INTO catalogue_pages (channel, offers) VALUES (:channel, CAST(:offers AS text[]))",
        channel=channel,
        offers=list(names),
    )
    changed = db.all(
        f"""
        WITH changed AS (
            INSERT INTO offers (channel, offer, names, item)
            SELECT :channel, offer, names, CASE WHEN names IS NULL THEN offer ELSE '' END
            FROM json_to_recordset(:page) AS page (offer text COLLATE "C", names text[] COLLATE "C")
            WHERE NOT EXISTS (
                SELECT FROM offers
                WHERE channel = :channel AND offer = page.offer AND listed
                  AND names IS NOT DISTINCT FROM page.names
            )
            ORDER BY offer  -- Rows that lie in the order of their index are planned much faster.
            ON CONFLICT (channel, offer) DO UPDATE SET names = excluded.names, listed = true
            RETURNING channel, offer, item
        ), opened AS ({_OPEN_LISTINGS.format(offers="changed", which="true")})
        SELECT item FROM changed
        """,
        channel=channel,
        page=json.dumps(
            [
                {"offer": key, "names": None if each == [key] else each}
                for key, each in names.items()
            ]
        ),
    )
    if not changed:
        return set()
    db.refresh_statistics("offers", "listings")
    return {row.item for row in changed} | matching.match(db, channel)


def begin_round(db: Transaction, channel: str) -> None:
    db.run("DELETE FROM catalogue_pages WHERE channel = :channel", channel=channel)


def end_round(db: Transaction, channel: str) -> set[str]:
    """Delist what the round has not seen. Returns the items now to be planned.

    The offer's row stays, since an open order may still need its name.
    """
    items = db.column(
        """
        WITH delisted AS (
            UPDATE offers SET listed = false, ambiguity = NULL
            WHERE channel = :channel AND offer IN (
                SELECT offer FROM offers WHERE channel = :channel AND listed
                EXCEPT SELECT unnest(offers) FROM catalogue_pages WHERE channel = :channel
            )
            RETURNING offer, item
        ), closed AS (
            DELETE FROM listings USING warehouses, delisted
            WHERE warehouses.channel = :channel
              AND (listings.channel, warehouse, listings.offer) = (:channel, id, delisted.offer)
        )
        SELECT item FROM delisted
        """,
        channel=channel,
    )
    begin_round(db, channel)
    return {*items, *matching.match(db, channel)} if items else set()
