"""Kinds of alert that a person has silenced. Their conditions stay open, and are told after."""

from datetime import datetime, timedelta

from app.db.engine import Transaction


def mute(db: Transaction, kind: str, duration: timedelta) -> datetime:
    """Replaces an earlier mute of the kind, so a duration of zero ends it."""
    until: datetime = db.value(
        """
        INSERT INTO mutes VALUES (:kind, now() + :duration)
        ON CONFLICT (kind) DO UPDATE SET until = excluded.until RETURNING until
        """,
        kind=kind,
        duration=duration,
    )
    return until


def muted(db: Transaction) -> dict[str, datetime]:
    rows = db.all("SELECT kind, until FROM mutes WHERE until > now() ORDER BY kind")
    return {row.kind: row.until for row in rows}
