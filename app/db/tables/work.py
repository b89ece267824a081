"""The service's own work: its pace, its runs and its failures."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, Interval, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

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

# One row: which config the other tables reflect.
applied_config = Table("applied_config", metadata, key("digest"))

# One row: the latest time seen, by which a clock that is set back is noticed.
clock = Table(
    "clock",
    metadata,
    Column("one", Boolean, primary_key=True, server_default="true"),
    stamp("seen_at"),
)

gates = Table(
    "gates",
    metadata,
    key("owner"),
    key("lane"),
    required("permits", BigInteger, "0"),  # How many it has given.
    stamp("next_permit_at"),
    required("calls", ARRAY(MOMENT), "'{}'"),  # When each call in flight must have ended.
    required("call_seconds", Float, "0"),  # How long a call has lately taken.
    counter("failures"),
    counter("closings"),
    Column("cause", Text),  # `failing`, `throttled` or `refused`, until a call succeeds.
    Column("reason", Text),
    Column("closed_since", MOMENT),
    Column("blocked_until", MOMENT),
    Column("throttled_at", MOMENT),
)

# A row for each singleton: the `sync` of a source; `orders`, `catalogue`, `read_back` of a channel.
jobs = Table(
    "jobs",
    metadata,
    key("kind"),
    key("name"),
    Column("interval", Interval),  # Set where beat fires it.
    Column("due_at", MOMENT),  # Set where it names its own next time.
    Column("requested_at", MOMENT),
    flag("thorough"),
    counter("fence"),
    document("cursor"),
    Column("alive_at", MOMENT),
    Column("late_until", MOMENT),
    Column("resting_until", MOMENT),
    Column("started_at", MOMENT),
    Column("finished_at", MOMENT),
    Column("succeeded_at", MOMENT),  # The start of the last run that did all of its work.
    Column("error", Text),
    Column("failing_since", MOMENT),
)

# Each sync, and each chord of pushes.
runs = Table(
    "runs",
    metadata,
    serial(),
    required("kind", Text),  # `sync` or `push`.
    required("name", NAME),
    required("status", Text, "'running'"),  # Then `done`, `failed` or `lost`.
    stamp("started_at"),
    Column("finished_at", MOMENT),
    counter("rows"),
    counter("changed"),
    Column("error", Text),
    counter("unstarted"),  # Subtasks still to start, which are waited for until `expected_by`.
    Column("expected_by", MOMENT),
    Index("runs_by_time", "started_at"),
    partial_index("runs_open", "kind", "name", where="status = 'running'"),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    serial(),
    required("task", Text),
    required("subject", NAME),
    required("cause", Text),
    required("error", Text),
    required("trace", Text),
    required("task_id", Text),
    required("times", Integer, "1"),
    stamp("first_at"),
    stamp("last_at"),
    Column("closed_at", MOMENT),
    partial_index(
        "dead_letters_open", "task", "subject", "cause", where="closed_at IS NULL", unique=True
    ),
)

heartbeats = Table(
    "heartbeats",
    metadata,
    key("name"),
    required("role", Text),  # `worker`, `beat` or `watchdog`.
    required("host", Text),
    required("pid", Integer),
    stamp("started_at"),
    Column("worked_at", MOMENT),
    Column("stopped_at", MOMENT),  # Set by a clean stop.
)

# Processes that died. `task` is null where it was a whole program.
crashes = Table(
    "crashes",
    metadata,
    serial(),
    stamp("at"),
    required("process", Text),
    required("reason", Text),
    Column("task", Text),
    Column("subject", NAME),
)

# What people did.
actions = Table(
    "actions",
    metadata,
    serial(),
    stamp("at"),
    required("who", Text),
    required("what", Text),
)
