"""PostgreSQL is the clock. If it is set back, every wait would last that much longer."""

from datetime import timedelta

from app.db.engine import Transaction

NOTICEABLE = timedelta(seconds=5)
# Orders and exports bear the times of other clocks, and are left as they are.
_OURS = ("gates", "jobs", "runs", "listings", "warehouses", "channels", "heartbeats", "vigil")


def follow_step_back(db: Transaction) -> timedelta | None:
    """Move the times that now lie ahead back along with the clock. Returns by how much."""
    step: timedelta | None = db.value("SELECT seen_at - clock_timestamp() FROM clock FOR UPDATE")
    db.run("INSERT INTO clock DEFAULT VALUES ON CONFLICT (one) DO UPDATE SET seen_at = now()")
    if step is None or step < NOTICEABLE:
        return None
    for table, column in db.all(
        """
        SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = current_schema AND table_name IN :tables AND udt_name = 'timestamptz'
        """,
        tables=_OURS,
    ):
        db.run(f"UPDATE {table} SET {column} = {column} - :step WHERE {column} > now()", step=step)
    db.run("UPDATE gates SET calls = '{}'")
    return step
