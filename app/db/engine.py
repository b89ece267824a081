"""Transactions, each under a deadline that holds even against a frozen server."""

import os
import select
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import Any

import psycopg2
from sqlalchemy import Engine, PoolProxiedConnection, create_engine, event, exc

from app.db import statements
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
    "random_page_cost": "1.1",
    "plan_cache_mode": "force_generic_plan",
    # Neither a frozen client nor one that has given up may keep its locks.
    "idle_in_transaction_session_timeout": "20s",
    "client_connection_check_interval": "2s",
}


class DatabaseDown(Problem):
    """PostgreSQL cannot be reached, or did not answer in time."""


class Transaction:
    """Runs SQL with `:name` parameters, on the driver's own cursor: a push has a dozen statements
    and SQLAlchemy's handling of each would cost more than PostgreSQL's.
    """

    def __init__(self, connection: PoolProxiedConnection, *, prepare: bool) -> None:
        self.cursor: Any = connection.cursor()
        self._prepare = prepare
        self._prepared: set[str] = connection.info.setdefault("prepared", set())

    def run(self, sql: str, /, **parameters: object) -> int:
        """Returns how many rows it touched."""
        count: int = self._execute(sql, parameters).rowcount
        return count

    def all(self, sql: str, /, **parameters: object) -> Sequence[Record]:
        cursor = self._execute(sql, parameters)
        record = statements.record_type(tuple(column[0] for column in cursor.description))
        return list(map(record._make, cursor.fetchall()))

    def first(self, sql: str, /, **parameters: object) -> Record:
        """The first row, or None."""
        return next(iter(self.all(sql, **parameters)), None)

    def column(self, sql: str, /, **parameters: object) -> list[Any]:
        return [row[0] for row in self._execute(sql, parameters).fetchall()]

    def value(self, sql: str, /, **parameters: object) -> Any:
        row = self._execute(sql, parameters).fetchone()
        return row and row[0]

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

    def _execute(self, sql: str, parameters: dict[str, object]) -> Any:
        if self._prepare and not sql.startswith("SET "):
            statement = statements.prepared(sql, parameters)
            if statement.execute not in self._prepared:
                self.cursor.execute(statement.prepare)
                self._prepared.add(statement.execute)
            self.cursor.execute(statement.execute, parameters)
        else:
            self.cursor.execute(statements.plain(sql), parameters)
        return self.cursor


@contextmanager
def transaction(
    seconds: float = USUAL_SECONDS, *, commit: bool = True, prepare: bool = False
) -> Iterator[Transaction]:
    """Commits if the block ends well. Raises `DatabaseDown`.

    `prepare` is for small statements that run all day, where planning costs more than the work.
    """
    deadline = Deadline(seconds)
    try:
        with closing(engine().raw_connection()) as connection, deadline:
            driver: Any = connection.dbapi_connection
            deadline.watch(driver.fileno())
            try:
                yield Transaction(connection, prepare=prepare)
                if commit:
                    driver.commit()
            finally:
                # Here, and not on closing, so that the deadline covers it.
                with suppress(psycopg2.Error):
                    driver.rollback()
                if driver.closed or deadline.fired:
                    connection.invalidate()
    except psycopg2.Error as error:
        if deadline.fired:
            raise DatabaseDown(f"PostgreSQL did not answer within {seconds:g} s") from None
        if isinstance(error, psycopg2.OperationalError) or driver.closed:
            reason = str(error).strip().partition("\n")[0]
            raise DatabaseDown(redact(f"PostgreSQL cannot be used: {reason}")) from None
        raise


def engine() -> Engine:
    return _engine_for(pinned(database_url))


@cache
def _engine_for(url: str) -> Engine:
    made = create_engine(
        url,
        pool_size=2,
        pool_timeout=USUAL_SECONDS,
        pool_use_lifo=True,
        pool_reset_on_return=None,
        connect_args={
            "connect_timeout": 5,
            "application_name": "stocksync",
            "client_encoding": "utf8",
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
