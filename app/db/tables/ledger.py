"""The marketplaces' side: accounts, warehouses, offers, and the ledger of listings."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Computed,
    Date,
    Float,
    Index,
    SmallInteger,
    Table,
    Text,
    TextClause,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.setbacks import SET_BACK
from app.db.tables.base import (
    MOMENT,
    NAME,
    NAMES,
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
from app.db.tables.stock import rule_columns
from app.db.urgency import URGENCY, WITHIN_URGENCY

channels = Table(
    "channels",
    metadata,
    key("name"),
    required("account", Text),
    required("settings_digest", Text),
    Column("paused_at", MOMENT),
    Column("warehouses_read_at", MOMENT),
    Column("key_expires_at", MOMENT),
    # Of the SKUs of its sources; null until the whole catalogue has been read.
    Column("listed_skus", BigInteger),
    Column("unlisted_skus", BigInteger),
    Column("first_unlisted", NAMES),
)

warehouses = Table(
    "warehouses",
    metadata,
    key("channel"),
    key("id", BigInteger),
    # From the config.
    required("source", NAME),
    Column("from_warehouses", NAMES),
    flag("live"),
    *rule_columns(),
    counter("last_units"),
    flag("zero_unnamed"),
    required("max_quantity", BigInteger),
    Column("removed_at", MOMENT),
    Column("fault", Text),  # Why `from_warehouses` does not fit the source.
    Column("exceptions_fault", Text),  # Why its table cannot be read. The last good one stands.
    # From the marketplace.
    Column("name", Text),
    Column("route", JSONB(none_as_null=True)),  # Null until the account has listed it.
    flag("missing"),  # Not on the account's latest list.
    Column("problem", Text),
    Column("refusal", Text),
    Column("refused_until", MOMENT),
)

offers = Table(
    "offers",
    metadata,
    key("channel"),
    key("offer"),
    Column("names", NAMES),  # Null where its one name is the offer itself.
    required("item", NAME),  # The name that it is matched by; empty where that is ambiguous.
    Column("ambiguity", Text),
    flag("listed", True),
    Index("offers_by_item", "item"),
    partial_index("offers_with_names", "channel", where="names IS NOT NULL"),
    partial_index("offers_ambiguous", "channel", where="ambiguity IS NOT NULL"),
)

# What the catalogue round in progress has seen.
catalogue_pages = Table(
    "catalogue_pages", metadata, serial(), required("channel", NAME), required("offers", NAMES)
)

UNNAMED = "desired IS NULL AND coalesce(confirmed, 0) > 0"


def _within_warehouse(name: str, *columns: str | TextClause, where: str) -> Index:
    return partial_index(f"listings_by_{name}", "channel", "warehouse", *columns, where=where)


listings = Table(
    "listings",
    metadata,
    key("channel"),
    key("warehouse", BigInteger),
    key("offer"),
    Column("desired", BigInteger),  # Null: left alone.
    Column("confirmed", BigInteger),  # Null: unknown.
    # The range of what the marketplace may be showing; at first, the first figure planned.
    Column("lowest", BigInteger),
    Column("highest", BigInteger),
    Column("urgency", SmallInteger, Computed(URGENCY, persisted=True)),
    # On sale, though no source names it. An index on `confirmed` itself would slow every claim.
    Column("unnamed", Boolean, Computed(UNNAMED, persisted=True)),
    stamp("differs_since"),
    counter("version"),
    counter("leased_version"),
    flag("leased"),
    stamp("next_attempt_at"),  # The end of its lease or cooldown.
    Column("written_at", MOMENT),
    Column("resend_at", MOMENT),
    counter("setbacks"),  # Replies in a row that did not take it.
    Column("suspect", BigInteger),  # The half of a refused request that it is tried with.
    Column("refusal", Text),
    Column("refused_at", MOMENT),  # When it was first refused.
    Column("parked_until", MOMENT),
    document("history", "[]"),  # The last writes, newest first, as [Unix time, figure, outcome].
    # Read-back.
    flag("adopting", True),  # The marketplace's own figure has yet to be read.
    Column("check_at", MOMENT),
    Column("seen", BigInteger),
    Column("seen_at", MOMENT),
    flag("seen_on_sale"),  # Since we last sent a zero.
    Column("short_since", MOMENT),
    _within_warehouse(
        "urgency", "urgency", text(WITHIN_URGENCY), "differs_since", where="urgency IS NOT NULL"
    ),
    _within_warehouse("age", "differs_since", where="urgency IS NOT NULL"),
    _within_warehouse("check", "check_at", where="check_at IS NOT NULL"),
    _within_warehouse("refusal", where="refusal IS NOT NULL"),
    _within_warehouse("setbacks", where=SET_BACK),
    _within_warehouse("unnamed", where="unnamed"),
    partial_index("listings_parked", "parked_until", where="parked_until IS NOT NULL"),
    partial_index("listings_to_resend", "resend_at", where="resend_at IS NOT NULL"),
    # Room to lease all the rows of a page at once, which then touches no index.
    postgresql_with={"fillfactor": 50},
)

# A row for each write request.
writes = Table(
    "writes",
    metadata,
    serial(),
    stamp("at"),
    required("channel", NAME),
    counter("sent"),
    counter("accepted"),
    Column("sell_out_seconds", Float),  # How long the slowest sell-out in it had waited.
    Index("writes_by_time", "at"),
)

# The latest difference of each kind that read-back found in a listing, on each day.
differences = Table(
    "differences",
    metadata,
    key("channel"),
    key("warehouse", BigInteger),
    key("offer"),
    key("kind"),  # `more`, `less`, `zeroed`, `unexplained` or `observed`.
    Column("day", Date, primary_key=True, server_default=text("CURRENT_DATE")),  # The shop's.
    required("expected", BigInteger),
    required("seen", BigInteger),
    required("times", BigInteger, "1"),
    stamp("at"),
    Index("differences_by_time", "at"),
)
