"""Transactions, each under a deadline that holds even against a frozen server."""

import os
import select
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

import psycopg2
from sqlalchemy import Connection, CursorResult, Engine, create_engine, event, exc, text

from app.deadlines import Deadline
from app.errors import Problem
from app.redaction import redact
from app.settings.home import database_url
from app.settings.pinning import pinned

Record = Any
"""A row, with its columns as attributes."""

USUAL_SECONDS = 20
BULK_SECONDS = 600
"""For a transaction that may touch a whole catalogue, or wait behind one that does."""

_SESSION = {
    "timezone": "UTC",
    "jit": "off",
    "work_mem": "16MB",
    # Neither a frozen client nor one that has given up may keep its locks.
    "idle_in_transaction_session_timeout": "20s",
    "client_connection_check_interval": "2s",
}

_statement = lru_cache(maxsize=None)(text)


class DatabaseDown(Problem):
    """PostgreSQL cannot be reached, or did not answer in time."""


class Transaction:
    """Runs SQL with `:name` parameters."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def run(self, sql: str, /, **parameters: object) -> int:
        """Returns how many rows it touched."""
        return self._execute(sql, parameters).rowcount

    def all(self, sql: str, /, **parameters: object) -> Sequence[Record]:
        return self._execute(sql, parameters).all()

    def first(self, sql: str, /, **parameters: object) -> Record:
        """The first row, or None."""
        return self._execute(sql, parameters).first()

    def column(self, sql: str, /, **parameters: object) -> list[Any]:
        return list(self._execute(sql, parameters).scalars())

    def value(self, sql: str, /, **parameters: object) -> Any:
        return self._execute(sql, parameters).scalar()

    def now(self) -> datetime:
        now: datetime = self.value("SELECT clock_timestamp()")
        return now

    def lock(self, name: str) -> None:
        """Wait for a named lock, and hold it to the end of the transaction."""
        self.run("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=name)

    def refresh_statistics(self, *tables: str) -> None:
        """After a bulk change: the next query cannot wait for autovacuum to notice it."""
        self.run("SET LOCAL default_statistics_target = 10")
        self.run(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")

    def _execute(self, sql: str, parameters: dict[str, object]) -> CursorResult[Any]:
        return self.connection.execute(_statement(sql), parameters)


@contextmanager
def transaction(seconds: float = USUAL_SECONDS, *, commit: bool = True) -> Iterator[Transaction]:
    """Commits if the block ends well. Raises `DatabaseDown`."""
    deadline = Deadline(seconds)
    try:
        with engine().connect() as connection, deadline:
            deadline.watch(connection.connection.fileno())
            try:
                yield Transaction(connection)
            except BaseException:
                connection.rollback()  # Here, and not on closing, so that the deadline covers it.
                raise
            if commit:
                connection.commit()
            else:
                connection.rollback()
    except (exc.DBAPIError, psycopg2.OperationalError) as error:
        if deadline.fired:
            raise DatabaseDown(f"PostgreSQL did not answer within {seconds:g} s") from None
        cause = getattr(error, "orig", error)
        if isinstance(cause, psycopg2.OperationalError) or _lost_connection(error):
            reason = str(cause).strip().partition("\n")[0]
            raise DatabaseDown(redact(f"PostgreSQL cannot be used: {reason}")) from None
        raise


def _lost_connection(error: Exception) -> bool:
    return isinstance(error, exc.DBAPIError) and error.connection_invalidated


def engine() -> Engine:
    return _engine_for(pinned(database_url))


@cache
def _engine_for(url: str) -> Engine:
    made = create_engine(
        url,
        pool_size=2,
        pool_timeout=USUAL_SECONDS,
        pool_use_lifo=True,
        hide_parameters=True,
        connect_args={
            "connect_timeout": 5,
            "application_name": "stocksync",
            "options": " ".join(f"-c {name}={value}" for name, value in _SESSION.items()),
        },
    )
    event.listen(made, "checkout", _refuse_if_closed)
    os.register_at_fork(after_in_child=lambda: made.dispose(close=False))
    return made


def _refuse_if_closed(connection: Any, *_: object) -> None:
    # An idle connection has nothing to read but its server's goodbye. Unlike a ping, looking
    # costs no round trip and cannot hang.
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    if poll.poll(0):
        raise exc.DisconnectionError
