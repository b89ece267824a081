"""Stores a read, whole or not at all. Only the rows that changed are written."""

import json
from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

from app.db.engine import Record, Transaction
from app.ledger.locks import lock_for_planning, lock_out_onlookers
from app.sources.read import Read, Row
from app.stock import guards, holds, matching, plan, shelves

_ROWS_A_CHUNK = 2000
_SKIPPED_KEPT = 20

# Made once a connection: making them for each read would bloat PostgreSQL's own catalogue.
_EMPTY_SCRATCH_TABLES = """
    CREATE TEMPORARY TABLE IF NOT EXISTS incoming (
        warehouse text COLLATE "C", sku text COLLATE "C", quantity bigint
    ) ON COMMIT DELETE ROWS;
    CREATE TEMPORARY TABLE IF NOT EXISTS changes (
        warehouse text COLLATE "C", sku text COLLATE "C", before bigint, reported bigint,
        missing boolean, came_or_went boolean, guard text
    ) ON COMMIT DELETE ROWS;
    DELETE FROM incoming;
    DELETE FROM changes
"""

_DIFFERENCES = """
    INSERT INTO changes
    SELECT warehouse, sku, before, now_reported, now_missing, missing IS DISTINCT FROM now_missing
    FROM (
        SELECT warehouse, sku, stored.quantity AS before, reported, missing, guard,
               incoming.sku IS NULL AS now_missing,
               CASE WHEN incoming.sku IS NOT NULL THEN incoming.quantity
                    -- A SKU with an unreadable row has not vanished.
                    WHEN missing OR sku NOT IN (SELECT sku FROM incoming WHERE quantity IS NULL)
                        THEN 0
               END AS now_reported
        FROM incoming
        {join} JOIN (SELECT * FROM stock WHERE source = :source) AS stored USING (sku, warehouse)
    ) AS compared
    WHERE reported IS DISTINCT FROM now_reported OR missing IS DISTINCT FROM now_missing
"""

_STILL_GUARDED = """
    INSERT INTO changes
    SELECT warehouse, sku, quantity, reported, missing, false FROM stock
    WHERE source = :source AND guard IS NOT NULL
      AND NOT EXISTS (SELECT FROM changes WHERE (sku, warehouse) = (stock.sku, stock.warehouse))
"""

_ACCEPT = """
    MERGE INTO stock USING (
        SELECT sku, warehouse, reported, missing, guard,
               CASE WHEN guard IS NULL THEN coalesce(reported, before) ELSE before END AS quantity
        FROM changes ORDER BY sku, warehouse  -- Its index is then walked once, and not at random.
    ) AS new ON (stock.source, stock.sku, stock.warehouse) = (:source, new.sku, new.warehouse)
    WHEN NOT MATCHED THEN
        INSERT (source, sku, warehouse, quantity, reported, missing, guard)
        VALUES (:source, new.sku, new.warehouse, new.quantity, new.reported, new.missing, new.guard)
    WHEN MATCHED AND (stock.quantity, stock.reported, stock.missing, stock.guard)
        IS DISTINCT FROM (new.quantity, new.reported, new.missing, new.guard)
    THEN UPDATE
        SET quantity = new.quantity, reported = new.reported, missing = new.missing,
            guard = new.guard,
            emptied_at = CASE WHEN new.quantity > 0 THEN NULL
                              WHEN stock.quantity > 0 THEN now() ELSE stock.emptied_at END
"""

_FALLS = """
    INSERT INTO falls (source, sku, warehouse, units, as_of)
    SELECT name, sku, warehouse, before - reported, as_of FROM changes, sources
    WHERE name = :source AND guard IS NULL AND reported < before
      AND EXISTS (SELECT FROM jobs WHERE kind = 'orders')
"""

# A row in any warehouse makes a SKU known, and an unreadable one in none may be of each.
_BEARING_ON = """
    FROM changes WHERE coalesce(warehouse = ANY({}), true) OR warehouse = '' OR came_or_went
"""
_MOVED = """
    SELECT sku FROM changes
    WHERE guard IS NULL AND reported <> before
      AND coalesce(changes.warehouse = ANY(CAST(:drawn_on AS text[])), true)
"""


def lock_source(db: Transaction, source: str) -> Record:
    """Its row. Whoever changes a source's stock holds this, and takes it before any plan lock."""
    return db.first("SELECT * FROM sources WHERE name = :source FOR UPDATE", source=source)


def stage(db: Transaction, read: Read) -> int:
    """Stream the rows into PostgreSQL, holding no lock. Returns how many there are."""
    if read.coverage == "unchanged":
        return 0
    db.run(_EMPTY_SCRATCH_TABLES)
    count = db.copy("incoming", _CopyText(read.rows))
    db.refresh_statistics("incoming")
    return count


def store(db: Transaction, source: str, read: Read, rows: int, max_age: timedelta) -> int:
    """Store a staged read and plan from it. Returns how many rows of stock changed."""
    db.run(
        """
        UPDATE sources
        SET as_of = :as_of, first_as_of = coalesce(first_as_of, :as_of), revision = revision + 1,
            -- Left alone where it is the same, since a large one would be written out again.
            cursor = CASE WHEN cursor = :cursor THEN cursor ELSE :cursor END
        WHERE name = :source
        """,
        source=source,
        as_of=read.as_of,
        cursor=json.dumps(read.cursor),
    )
    aged = shelves.note_age(db, source, max_age)
    changed = 0 if read.coverage == "unchanged" else _store_rows(db, source, read, rows)
    if aged:
        plan.plan_all(db, source)
    return changed


def _store_rows(db: Transaction, source: str, read: Read, rows: int) -> int:
    join = "FULL" if read.coverage == "full" else "LEFT"
    changed = db.run(_DIFFERENCES.format(join=join), source=source)
    db.run(
        """
        UPDATE sources SET rows = :rows, skipped_count = :skipped_count, skipped = :skipped
        WHERE name = :source
        """,
        source=source,
        rows=rows,
        skipped_count=read.skipped_count,
        skipped=json.dumps(read.skipped[:_SKIPPED_KEPT]).replace("\\u0000", "?"),
    )
    if changed:
        db.run(_STILL_GUARDED, source=source)
        db.refresh_statistics("changes")
        guards.mark(db, source)
        _accept(db, source)
    return changed


def approve(db: Transaction, source: str) -> int:
    """Let through what the guards hold. Returns how many rows that was."""
    lock_source(db, source)
    db.run(_EMPTY_SCRATCH_TABLES)
    if held := db.run(_STILL_GUARDED, source=source):
        _accept(db, source)
        # The hour starts afresh, or the next true sell-out would be held with the approved ones.
        db.run(
            "UPDATE stock SET emptied_at = NULL WHERE source = :source AND emptied_at IS NOT NULL",
            source=source,
        )
    return held


def _accept(db: Transaction, source: str) -> None:
    came_or_went, new = db.first(
        "SELECT bool_or(came_or_went OR before IS NULL), bool_or(before IS NULL) FROM changes"
    )
    lock_for_planning(db, matching.sources_matched_with(db, source) if came_or_went else [source])
    accepted = db.run(_ACCEPT, source=source)
    if accepted >= plan.MANY_ROWS:
        db.refresh_statistics("stock")
    places = db.value("SELECT count(*) FROM warehouses WHERE source = :source", source=source)
    if accepted * places > plan.BULK_ROWS:
        lock_out_onlookers(db, source)
    db.run(_FALLS, source=source)
    if came_or_went:
        shelves.review_warehouses(db, source)
        matching.match_again(db, source)
    if new:
        matching.count_again(db, source)
    _plan_changes(db, source)


def _plan_changes(db: Transaction, source: str) -> None:
    """A change in one of the source's warehouses leaves alone the listings that draw on others."""
    for drawn_on in db.column(
        f"""
        SELECT from_warehouses
        FROM (SELECT DISTINCT from_warehouses FROM warehouses WHERE source = :source) AS lists
        WHERE EXISTS (SELECT {_BEARING_ON.format("from_warehouses")})
        """,
        source=source,
    ):
        holds.end_found(db, source, drawn_on, _MOVED)
        skus = f"SELECT sku {_BEARING_ON.format('CAST(:drawn_on AS text[])')}"
        plan.plan_drawing_on(db, source, drawn_on, skus)


class _CopyText:
    """Rows as COPY reads them. PostgreSQL takes in one chunk while the next is being made."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = iter(rows)

    def read(self, _size: int) -> str:
        text = "".join(map("%s\t%s\t%s\n".__mod__, islice(self._rows, _ROWS_A_CHUNK)))
        # A row holds no control character, so only a backslash needs escaping.
        return text.replace("\\", "\\\\").replace("\tNone\n", "\t\\N\n")
