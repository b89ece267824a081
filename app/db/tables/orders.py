"""Orders, as far as stock needs them. Nothing about the buyer is stored."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, Text, UniqueConstraint

from app.db.tables.base import (
    MOMENT,
    NAME,
    NAMES,
    flag,
    key,
    metadata,
    partial_index,
    required,
    serial,
    stamp,
)

order_lines = Table(
    "order_lines",
    metadata,
    serial(),
    required("channel", NAME),
    required("order_id", NAME),
    required("offer", NAME),
    required("warehouse", BigInteger),
    required("quantity", BigInteger),
    required("state", Text),
    Column("unknown_status", Text),
    required("made_at", MOMENT),
    # It shipped between these two.
    Column("shipped_after", MOMENT),
    Column("shipped_at", MOMENT),
    stamp("changed_at"),
    Column("inherited_at", MOMENT),  # Set where the channel's first poll found it.
    flag("released"),  # By a person.
    flag("settled"),  # It is over, and holds nothing.
    UniqueConstraint("channel", "order_id", "offer", name="order_lines_once"),
    partial_index("order_lines_unsettled", "channel", where="NOT settled"),
    Index("order_lines_by_time", "made_at"),
)

# What an order line needs of each SKU in its recipe.
reservations = Table(
    "reservations",
    metadata,
    Column("line", BigInteger, ForeignKey("order_lines.id", ondelete="CASCADE"), primary_key=True),
    key("source"),
    key("sku"),
    Column("from_warehouses", NAMES),
    required("units", BigInteger),
    required("held", BigInteger, "0"),  # The units that are subtracted now.
    required("matched", BigInteger, "0"),
    Column("matched_at", MOMENT),
    Column("falls_from", MOMENT),  # The earliest fall that can match it.
    Column("due_at", MOMENT),  # When the source should know of it.
    Column("judged_at", MOMENT),  # The time of the first read that was as of `due_at` or later.
    flag("fell_when_made"),  # As a source that reserves orders itself would.
    partial_index("reservations_held", "source", "sku", where="held > 0"),
)

# Units by which a source fell, and that no order has matched yet.
falls = Table(
    "falls",
    metadata,
    serial(),
    required("source", NAME),
    required("sku", NAME),
    required("warehouse", NAME),
    required("units", BigInteger),
    required("as_of", MOMENT),
    Index("falls_by_sku", "source", "sku"),
    Index("falls_by_time", "as_of"),
)
