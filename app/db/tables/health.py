"""What has been noticed, and what has been said of it."""

from sqlalchemy import BigInteger, Column, Date, Table, Text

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

# One row: the watch that the watchdog and the probe keep between them.
vigil = Table(
    "vigil",
    metadata,
    key("id", BigInteger),
    stamp("checked_at"),
    stamp("servers_since"),  # Since when PostgreSQL and Redis have been seen to answer.
    stamp("workers_since"),  # Since when beat and a worker have been at work too.
    document("queue_heads"),  # For each queue, [its first message, when that was first seen].
    Column("pinged_at", MOMENT),
    Column("digest_on", Date),
)

# A row for each time that a condition has opened. Its id is the number that messages bear.
conditions = Table(
    "conditions",
    metadata,
    serial(),
    required("kind", Text),
    required("subject", NAME),
    required("message", Text),  # As last told.
    flag("at_risk"),  # Whether it has been told with sound.
    stamp("opened_at"),
    Column("told_at", MOMENT),
    counter("reminders"),
    Column("absent_since", MOMENT),
    Column("closed_at", MOMENT),
    partial_index("conditions_open", "kind", "subject", where="closed_at IS NULL", unique=True),
)

# A row for each message and destination.
outbox = Table(
    "outbox",
    metadata,
    serial(),
    stamp("at"),
    required("destination", NAME),
    required("text", Text),
    Column("alarm", BigInteger),  # Its number, where it is one: only an alarm may be sent twice.
    flag("sound"),
    counter("unanswered"),  # Tries that may have arrived, the one in flight included.
    required("status", Text, "'waiting'"),  # Then `sent` or `dead`.
    partial_index("outbox_waiting", "destination", where="status = 'waiting'"),
)

mutes = Table("mutes", metadata, key("kind"), required("until", MOMENT))

# A day of the probe's measurements.
samples = Table(
    "samples",
    metadata,
    key("at", MOMENT),
    counter("queued"),
    counter("waiting"),
    document("backlogs"),  # For each channel, {"waiting", "sold_out", "parked"}.
    document("advice", "[]"),  # Of `app.stock.lag`.
)
