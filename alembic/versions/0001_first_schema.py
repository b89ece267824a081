"""The first schema."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "actions",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "applied_config",
        sa.Column("digest", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "catalogue_pages",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("channel", sa.Text(collation="C"), nullable=False),
        sa.Column("offers", postgresql.ARRAY(sa.Text(collation="C")), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "channels",
        sa.Column("name", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("settings_digest", sa.Text(), nullable=False),
        sa.Column("paused_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("warehouses_read_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("key_expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("listed_skus", sa.BigInteger(), nullable=True),
        sa.Column("unlisted_skus", sa.BigInteger(), nullable=True),
        sa.Column("first_unlisted", postgresql.ARRAY(sa.Text(collation="C")), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "clock",
        sa.Column("one", sa.Boolean(), server_default="true", nullable=False),
        sa.Column(
            "seen_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("one"),
    )
    op.create_table(
        "conditions",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(collation="C"), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("at_risk", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column(
            "opened_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("told_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("reminders", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("absent_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "conditions_open",
        "conditions",
        ["kind", "subject"],
        unique=True,
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_table(
        "crashes",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("process", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("task", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(collation="C"), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "dead_letters",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(collation="C"), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("trace", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("times", sa.Integer(), server_default=sa.text("1"), nullable=False),
        sa.Column(
            "first_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column(
            "last_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "dead_letters_open",
        "dead_letters",
        ["task", "subject", "cause"],
        unique=True,
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_table(
        "differences",
        sa.Column("channel", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("warehouse", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("offer", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("day", sa.Date(), server_default=sa.text("CURRENT_DATE"), nullable=False),
        sa.Column("expected", sa.BigInteger(), nullable=False),
        sa.Column("seen", sa.BigInteger(), nullable=False),
        sa.Column("times", sa.BigInteger(), server_default=sa.text("1"), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("channel", "warehouse", "offer", "kind", "day"),
    )
    op.create_index("differences_by_time", "differences", ["at"], unique=False)
    op.create_table(
        "exceptions",
        sa.Column("channel", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("warehouse", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("item", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("buffer", sa.Integer(), nullable=True),
        sa.Column("percent", sa.Integer(), nullable=True),
        sa.Column("zero_below", sa.Integer(), nullable=True),
        sa.Column("cap", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("channel", "warehouse", "item"),
    )
    op.create_table(
        "falls",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("source", sa.Text(collation="C"), nullable=False),
        sa.Column("sku", sa.Text(collation="C"), nullable=False),
        sa.Column("warehouse", sa.Text(collation="C"), nullable=False),
        sa.Column("units", sa.BigInteger(), nullable=False),
        sa.Column("as_of", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("falls_by_sku", "falls", ["source", "sku"], unique=False)
    op.create_index("falls_by_time", "falls", ["as_of"], unique=False)
    op.create_table(
        "gates",
        sa.Column("owner", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("lane", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("permits", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column(
            "next_permit_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column(
            "calls",
            postgresql.ARRAY(sa.DateTime(timezone=True)),
            server_default=sa.text("'{}'"),
            nullable=False,
        ),
        sa.Column("call_seconds", sa.Float(), server_default=sa.text("0"), nullable=False),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("closings", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("closed_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("blocked_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("throttled_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("owner", "lane"),
    )
    op.create_table(
        "heartbeats",
        sa.Column("name", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("worked_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("stopped_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "holds",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("channel", sa.Text(collation="C"), nullable=True),
        sa.Column("warehouse", sa.BigInteger(), nullable=True),
        sa.Column("name", sa.Text(collation="C"), nullable=True),
        sa.Column("found", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "made_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("holds_by_name", "holds", ["name"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("kind", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("interval", sa.Interval(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("thorough", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("fence", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column(
            "cursor",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'{}'"),
            nullable=False,
        ),
        sa.Column("alive_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("late_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("resting_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("succeeded_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("failing_since", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("kind", "name"),
    )
    op.create_table(
        "listings",
        sa.Column("channel", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("warehouse", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("offer", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("desired", sa.BigInteger(), nullable=True),
        sa.Column("confirmed", sa.BigInteger(), nullable=True),
        sa.Column("lowest", sa.BigInteger(), nullable=True),
        sa.Column("highest", sa.BigInteger(), nullable=True),
        sa.Column(
            "urgency",
            sa.SmallInteger(),
            sa.Computed(
                "\nCASE WHEN desired IS NULL OR desired = confirmed OR parked_until IS NOT NULL THEN NULL\n     WHEN desired = 0 AND highest > 0 THEN 0\n     WHEN adopting THEN NULL\n     WHEN desired < highest THEN 1\n     WHEN desired > 0 AND lowest = 0 THEN 2\n     WHEN desired > lowest THEN 3\n     ELSE 4\nEND",
                persisted=True,
            ),
            nullable=True,
        ),
        sa.Column(
            "unnamed",
            sa.Boolean(),
            sa.Computed("desired IS NULL AND coalesce(confirmed, 0) > 0", persisted=True),
            nullable=True,
        ),
        sa.Column(
            "differs_since",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("version", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("leased_version", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("leased", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column(
            "next_attempt_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("written_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("resend_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("setbacks", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("suspect", sa.BigInteger(), nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("refused_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("parked_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "history",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'[]'"),
            nullable=False,
        ),
        sa.Column("adopting", sa.Boolean(), server_default=sa.text("true"), nullable=False),
        sa.Column("check_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("seen", sa.BigInteger(), nullable=True),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("seen_on_sale", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("short_since", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("channel", "warehouse", "offer"),
        postgresql_with={"fillfactor": 50},
    )
    op.create_index(
        "listings_by_age",
        "listings",
        ["channel", "warehouse", "differs_since"],
        unique=False,
        postgresql_where=sa.text("urgency IS NOT NULL"),
    )
    op.create_index(
        "listings_by_check",
        "listings",
        ["channel", "warehouse", "check_at"],
        unique=False,
        postgresql_where=sa.text("check_at IS NOT NULL"),
    )
    op.create_index(
        "listings_by_refusal",
        "listings",
        ["channel", "warehouse"],
        unique=False,
        postgresql_where=sa.text("refusal IS NOT NULL"),
    )
    op.create_index(
        "listings_by_setbacks",
        "listings",
        ["channel", "warehouse"],
        unique=False,
        postgresql_where=sa.text("setbacks >= 5 AND refusal IS NULL"),
    )
    op.create_index(
        "listings_by_unnamed",
        "listings",
        ["channel", "warehouse"],
        unique=False,
        postgresql_where=sa.text("unnamed"),
    )
    op.create_index(
        "listings_by_urgency",
        "listings",
        [
            "channel",
            "warehouse",
            "urgency",
            sa.text("(desired * (urgency = 1)::integer)"),
            "differs_since",
        ],
        unique=False,
        postgresql_where=sa.text("urgency IS NOT NULL"),
    )
    op.create_index(
        "listings_parked",
        "listings",
        ["parked_until"],
        unique=False,
        postgresql_where=sa.text("parked_until IS NOT NULL"),
    )
    op.create_index(
        "listings_to_resend",
        "listings",
        ["resend_at"],
        unique=False,
        postgresql_where=sa.text("resend_at IS NOT NULL"),
    )
    op.create_table(
        "mutes",
        sa.Column("kind", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("kind"),
    )
    op.create_table(
        "offers",
        sa.Column("channel", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("offer", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("names", postgresql.ARRAY(sa.Text(collation="C")), nullable=True),
        sa.Column("item", sa.Text(collation="C"), nullable=False),
        sa.Column("ambiguity", sa.Text(), nullable=True),
        sa.Column("listed", sa.Boolean(), server_default=sa.text("true"), nullable=False),
        sa.PrimaryKeyConstraint("channel", "offer"),
    )
    op.create_index(
        "offers_ambiguous",
        "offers",
        ["channel"],
        unique=False,
        postgresql_where=sa.text("ambiguity IS NOT NULL"),
    )
    op.create_index("offers_by_item", "offers", ["item"], unique=False)
    op.create_index(
        "offers_with_names",
        "offers",
        ["channel"],
        unique=False,
        postgresql_where=sa.text("names IS NOT NULL"),
    )
    op.create_table(
        "order_lines",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("channel", sa.Text(collation="C"), nullable=False),
        sa.Column("order_id", sa.Text(collation="C"), nullable=False),
        sa.Column("offer", sa.Text(collation="C"), nullable=False),
        sa.Column("warehouse", sa.BigInteger(), nullable=False),
        sa.Column("quantity", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("unknown_status", sa.Text(), nullable=True),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("shipped_after", sa.DateTime(timezone=True), nullable=True),
        sa.Column("shipped_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "changed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("inherited_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("released", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("settled", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("channel", "order_id", "offer", name="order_lines_once"),
    )
    op.create_index("order_lines_by_time", "order_lines", ["made_at"], unique=False)
    op.create_index(
        "order_lines_unsettled",
        "order_lines",
        ["channel"],
        unique=False,
        postgresql_where=sa.text("NOT settled"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("destination", sa.Text(collation="C"), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("alarm", sa.BigInteger(), nullable=True),
        sa.Column("sound", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("unanswered", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("status", sa.Text(), server_default=sa.text("'waiting'"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "outbox_waiting",
        "outbox",
        ["destination"],
        unique=False,
        postgresql_where=sa.text("status = 'waiting'"),
    )
    op.create_table(
        "recipes",
        sa.Column("item", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("sku", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("units", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("item", "sku"),
    )
    op.create_index("recipes_by_sku", "recipes", ["sku"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.Column("status", sa.Text(), server_default=sa.text("'running'"), nullable=False),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("rows", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("changed", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("unstarted", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("expected_by", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("runs_by_time", "runs", ["started_at"], unique=False)
    op.create_index(
        "runs_open",
        "runs",
        ["kind", "name"],
        unique=False,
        postgresql_where=sa.text("status = 'running'"),
    )
    op.create_table(
        "samples",
        sa.Column("at", sa.DateTime(timezone=True), autoincrement=False, nullable=False),
        sa.Column("queued", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("waiting", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column(
            "backlogs",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'{}'"),
            nullable=False,
        ),
        sa.Column(
            "advice",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'[]'"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("at"),
    )
    op.create_table(
        "sources",
        sa.Column("name", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("settings_digest", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column(
            "cursor",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'{}'"),
            nullable=False,
        ),
        sa.Column("as_of", sa.DateTime(timezone=True), nullable=True),
        sa.Column("first_as_of", sa.DateTime(timezone=True), nullable=True),
        sa.Column("stale", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("rows", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("rows_digest", sa.Text(), nullable=True),
        sa.Column("skipped_count", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column(
            "skipped",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'[]'"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "stock",
        sa.Column("source", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("sku", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("warehouse", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("quantity", sa.BigInteger(), nullable=True),
        sa.Column("reported", sa.BigInteger(), nullable=True),
        sa.Column("missing", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("guard", sa.Text(), nullable=True),
        sa.Column("emptied_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("source", "sku", "warehouse"),
        postgresql_with={"fillfactor": 90},
    )
    op.create_index(
        "stock_emptied",
        "stock",
        ["source", "emptied_at"],
        unique=False,
        postgresql_where=sa.text("emptied_at IS NOT NULL"),
    )
    op.create_index(
        "stock_guarded",
        "stock",
        ["source"],
        unique=False,
        postgresql_where=sa.text("guard IS NOT NULL"),
    )
    op.create_table(
        "vigil",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column(
            "checked_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column(
            "servers_since",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column(
            "workers_since",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column(
            "queue_heads",
            postgresql.JSONB(astext_type=sa.Text()),
            server_default=sa.text("'{}'"),
            nullable=False,
        ),
        sa.Column("pinged_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("digest_on", sa.Date(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "warehouses",
        sa.Column("channel", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("source", sa.Text(collation="C"), nullable=False),
        sa.Column("from_warehouses", postgresql.ARRAY(sa.Text(collation="C")), nullable=True),
        sa.Column("live", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("buffer", sa.Integer(), nullable=True),
        sa.Column("percent", sa.Integer(), nullable=True),
        sa.Column("zero_below", sa.Integer(), nullable=True),
        sa.Column("cap", sa.Integer(), nullable=True),
        sa.Column("last_units", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("zero_unnamed", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("max_quantity", sa.BigInteger(), nullable=False),
        sa.Column("removed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.Column("exceptions_fault", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column(
            "route", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True
        ),
        sa.Column("missing", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("refused_until", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("channel", "id"),
    )
    op.create_table(
        "writes",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("channel", sa.Text(collation="C"), nullable=False),
        sa.Column("sent", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("accepted", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("sell_out_seconds", sa.Float(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("writes_by_time", "writes", ["at"], unique=False)
    op.create_table(
        "reservations",
        sa.Column("line", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("sku", sa.Text(collation="C"), autoincrement=False, nullable=False),
        sa.Column("from_warehouses", postgresql.ARRAY(sa.Text(collation="C")), nullable=True),
        sa.Column("units", sa.BigInteger(), nullable=False),
        sa.Column("held", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("matched", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("matched_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("falls_from", sa.DateTime(timezone=True), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("judged_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("fell_when_made", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.ForeignKeyConstraint(["line"], ["order_lines.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("line", "source", "sku"),
    )
    op.create_index(
        "reservations_held",
        "reservations",
        ["source", "sku"],
        unique=False,
        postgresql_where=sa.text("held > 0"),
    )


def downgrade() -> None:
    op.drop_index(
        "reservations_held", table_name="reservations", postgresql_where=sa.text("held > 0")
    )
    op.drop_table("reservations")
    op.drop_index("writes_by_time", table_name="writes")
    op.drop_table("writes")
    op.drop_table("warehouses")
    op.drop_table("vigil")
    op.drop_index(
        "stock_guarded", table_name="stock", postgresql_where=sa.text("guard IS NOT NULL")
    )
    op.drop_index(
        "stock_emptied", table_name="stock", postgresql_where=sa.text("emptied_at IS NOT NULL")
    )
    op.drop_table("stock")
    op.drop_table("sources")
    op.drop_table("samples")
    op.drop_index("runs_open", table_name="runs", postgresql_where=sa.text("status = 'running'"))
    op.drop_index("runs_by_time", table_name="runs")
    op.drop_table("runs")
    op.drop_index("recipes_by_sku", table_name="recipes")
    op.drop_table("recipes")
    op.drop_index(
        "outbox_waiting", table_name="outbox", postgresql_where=sa.text("status = 'waiting'")
    )
    op.drop_table("outbox")
    op.drop_index(
        "order_lines_unsettled", table_name="order_lines", postgresql_where=sa.text("NOT settled")
    )
    op.drop_index("order_lines_by_time", table_name="order_lines")
    op.drop_table("order_lines")
    op.drop_index(
        "offers_with_names", table_name="offers", postgresql_where=sa.text("names IS NOT NULL")
    )
    op.drop_index("offers_by_item", table_name="offers")
    op.drop_index(
        "offers_ambiguous", table_name="offers", postgresql_where=sa.text("ambiguity IS NOT NULL")
    )
    op.drop_table("offers")
    op.drop_table("mutes")
    op.drop_index(
        "listings_to_resend",
        table_name="listings",
        postgresql_where=sa.text("resend_at IS NOT NULL"),
    )
    op.drop_index(
        "listings_parked",
        table_name="listings",
        postgresql_where=sa.text("parked_until IS NOT NULL"),
    )
    op.drop_index(
        "listings_by_urgency",
        table_name="listings",
        postgresql_where=sa.text("urgency IS NOT NULL"),
    )
    op.drop_index("listings_by_unnamed", table_name="listings", postgresql_where=sa.text("unnamed"))
    op.drop_index(
        "listings_by_setbacks",
        table_name="listings",
        postgresql_where=sa.text("setbacks >= 5 AND refusal IS NULL"),
    )
    op.drop_index(
        "listings_by_refusal",
        table_name="listings",
        postgresql_where=sa.text("refusal IS NOT NULL"),
    )
    op.drop_index(
        "listings_by_check", table_name="listings", postgresql_where=sa.text("check_at IS NOT NULL")
    )
    op.drop_index(
        "listings_by_age", table_name="listings", postgresql_where=sa.text("urgency IS NOT NULL")
    )
    op.drop_table("listings")
    op.drop_table("jobs")
    op.drop_index("holds_by_name", table_name="holds")
    op.drop_table("holds")
    op.drop_table("heartbeats")
    op.drop_table("gates")
    op.drop_index("falls_by_time", table_name="falls")
    op.drop_index("falls_by_sku", table_name="falls")
    op.drop_table("falls")
    op.drop_table("exceptions")
    op.drop_index("differences_by_time", table_name="differences")
    op.drop_table("differences")
    op.drop_index(
        "dead_letters_open",
        table_name="dead_letters",
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.drop_table("dead_letters")
    op.drop_table("crashes")
    op.drop_index(
        "conditions_open", table_name="conditions", postgresql_where=sa.text("closed_at IS NULL")
    )
    op.drop_table("conditions")
    op.drop_table("clock")
    op.drop_table("channels")
    op.drop_table("catalogue_pages")
    op.drop_table("applied_config")
    op.drop_table("actions")
