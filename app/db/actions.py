"""The record of what people did."""

from collections.abc import Sequence

from app.db.engine import Record, Transaction


def record(db: Transaction, who: str, what: str) -> None:
    """`what` reads as the command that does the same."""
    db.run("INSERT INTO actions (who, what) VALUES (:who, :what)", who=who, what=what)


def latest(db: Transaction, most: int) -> Sequence[Record]:
    return db.all("SELECT at, who, what FROM actions ORDER BY id DESC LIMIT :most", most=most)
