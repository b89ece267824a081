"""Holds keep listings at zero, whatever the source says."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from app.db.engine import Record, Transaction
from app.errors import Problem
from app.ledger.locks import lock_for_planning
from app.stock import plan

_NAMES = "SELECT unnest(CAST(:names AS text[]))"


class Hold(NamedTuple):
    """A name, channel or warehouse that is None stands for all."""

    name: str | None
    channel: str | None
    warehouse: int | None
    found: bool
    """Someone set the zero on the marketplace. It stands until the source changes."""
    made_at: datetime
    until: datetime | None

    def reaches(self, channel: str | None, warehouse: int | None) -> bool:
        """Whether it holds anything there."""
        pairs = ((self.channel, channel), (self.warehouse, warehouse))
        return all(None in (own, asked) or own == asked for own, asked in pairs)


def place(
    db: Transaction,
    names: Collection[str] | None,
    *,
    channel: str | None = None,
    warehouse: int | None = None,
    duration: timedelta | None = None,
    found: bool = False,
) -> int:
    """None stands for all. It replaces a like hold. Returns how many listings went to zero."""
    sources = _lock_sources(db, channel, warehouse)
    holds = db.all(
        """
        WITH named AS (SELECT DISTINCT unnest(CAST(:names AS text[])) AS name), replaced AS (
            DELETE FROM holds
            WHERE (channel, warehouse, found) IS NOT DISTINCT FROM (:channel, :warehouse, :found)
              AND coalesce(name, '') IN (SELECT coalesce(name, '') FROM named)
        )
        INSERT INTO holds (channel, warehouse, name, found, until)
        SELECT :channel, CAST(:warehouse AS bigint), name, :found,
               now() + CAST(:duration AS interval)
        FROM named
        RETURNING name
        """,
        names=[None] if names is None else list(names),
        channel=channel,
        warehouse=warehouse,
        duration=duration,
        found=found,
    )
    return _replan(db, sources, holds)


def end(
    db: Transaction,
    names: Collection[str] | None,
    *,
    channel: str | None = None,
    warehouse: int | None = None,
) -> int:
    """End the holds that lie within these bounds. Returns how many there were."""
    sources = _lock_sources(db, None, None)
    holds = db.all(
        f"""
        DELETE FROM holds
        WHERE (:everything OR name IN ({_NAMES}) OR found AND name IN ({plan.items_named(_NAMES)}))
          AND (:channel IS NULL OR channel = :channel)
          AND (:warehouse IS NULL OR warehouse = :warehouse)
        RETURNING name
        """,
        everything=names is None,
        names=list(names or ()),
        channel=channel,
        warehouse=warehouse,
    )
    _replan(db, sources, holds)
    return len(holds)


def read_names(path: Path) -> list[str]:
    """The SKUs of a table's SKU column, or of a plain list. Raises `Problem`."""
    from app.sources import formats

    rows = list(formats.records(path))
    headers = (
        (number, column)
        for number, cells in rows
        for column, cell in enumerate(cells)
        if formats.is_sku_header(cell)
    )
    if header := next(headers, None):
        top, column = header
        rows = [(number, cells[column : column + 1]) for number, cells in rows if number > top]
    if wide := next((number for number, cells in rows if sum(map(bool, cells)) > 1), None):
        raise Problem(
            f"Row {wide} of {path} has several columns, and none is headed as the SKU. "
            'Put the header "sku" above the SKUs.'
        )
    if not (names := [cell for _, cells in rows for cell in cells if cell]):
        raise Problem(f"{path} names no SKU.")
    return names


def covering(db: Transaction, names: Collection[str]) -> list[Hold]:
    """The holds that name one of these, and those on whole warehouses."""
    rows = db.all(
        f"""
        SELECT {", ".join(Hold._fields)} FROM holds
        WHERE name IS NULL OR name = ANY(CAST(:names AS text[])) ORDER BY id
        """,
        names=list(names),
    )
    return [Hold(*row) for row in rows]


def end_expired(db: Transaction) -> None:
    if db.value("SELECT EXISTS (SELECT FROM holds WHERE until <= now())"):
        sources = _lock_sources(db, None, None)
        _replan(db, sources, db.all("DELETE FROM holds WHERE until <= now() RETURNING name"))


def end_found(db: Transaction, source: str, drawn_on: list[str] | None, skus_query: str) -> None:
    """A zero set on the marketplace stands until the stock that it draws on changes.

    This is for the warehouses whose `from` is `:drawn_on`. The caller plans them.
    """
    db.run(
        f"""
        DELETE FROM holds USING warehouses
        WHERE found AND (holds.channel, holds.warehouse) = (warehouses.channel, warehouses.id)
          AND source = :source AND {plan.DRAWING_ON}
          AND holds.name IN ({plan.items_named(skus_query)})
        """,
        source=source,
        drawn_on=drawn_on,
    )


def _lock_sources(db: Transaction, channel: str | None, warehouse: int | None) -> list[str]:
    sources = db.column(
        """
        SELECT DISTINCT source FROM warehouses
        WHERE channel = coalesce(:channel, channel) AND id = coalesce(:warehouse, id)
        """,
        channel=channel,
        warehouse=warehouse,
    )
    lock_for_planning(db, sources)
    return sources


def _replan(db: Transaction, sources: list[str], holds: Sequence[Record]) -> int:
    names = {hold.name for hold in holds}
    if None in names:
        return sum(plan.plan_all(db, source) for source in sources)
    return sum(plan.plan_names(db, source, names) for source in sources)
