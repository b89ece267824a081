"""What the sources said, and what the seller wants made of it."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from app.db.tables.base import (
    MOMENT,
    NAME,
    counter,
    document,
    flag,
    key,
    metadata,
    partial_index,
    required,
    serial,
    stamp,
)

sources = Table(
    "sources",
    metadata,
    key("name"),
    required("settings_digest", Text),
    counter("revision"),  # Raised by whatever makes a read in progress unsafe to store.
    document("cursor"),
    Column("as_of", MOMENT),
    Column("first_as_of", MOMENT),
    flag("stale"),
    counter("rows"),
    Column("rows_digest", Text),  # See `app.stock.narrowing`.
    counter("skipped_count"),
    document("skipped", "[]"),  # The first few, as [place, SKU, reason].
)

stock = Table(
    "stock",
    metadata,
    key("source"),
    key("sku"),
    key("warehouse"),
    Column("quantity", BigInteger),  # The last good figure.
    Column("reported", BigInteger),  # What the source says now; null where its row is unreadable.
    flag("missing"),
    Column("guard", Text),  # `emptied` or `surge`: why `reported` has not become `quantity`.
    Column("emptied_at", MOMENT),
    partial_index("stock_guarded", "source", where="guard IS NOT NULL"),
    partial_index("stock_emptied", "source", "emptied_at", where="emptied_at IS NOT NULL"),
    postgresql_with={"fillfactor": 90},
)

# Aliases and kits. An item with no row here is made of one unit of the SKU of the same name.
recipes = Table(
    "recipes",
    metadata,
    key("item"),
    key("sku"),
    required("units", Integer),
    Index("recipes_by_sku", "sku"),
)


def rule_columns() -> list[Column[int]]:
    return [Column(rule, Integer) for rule in ("buffer", "percent", "zero_below", "cap")]


exceptions = Table(
    "exceptions",
    metadata,
    key("channel"),
    key("warehouse", BigInteger),
    key("item"),
    *rule_columns(),
)

# A null channel, warehouse or name stands for all of them.
holds = Table(
    "holds",
    metadata,
    serial(),
    Column("channel", NAME),
    Column("warehouse", BigInteger),
    Column("name", NAME),
    flag("found"),  # A zero that someone set on the marketplace, as against a `hold` command.
    Column("until", MOMENT),
    stamp("made_at"),
    Index("holds_by_name", "name"),
)
