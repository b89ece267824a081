"""Transactions, each under a deadline that holds even against a frozen server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Protocol

import psycopg2

from app.db import connections, statements
from app.deadlines import Deadline
from app.errors import Problem
from app.redaction import redact
from app.settings.home import database_url
from app.settings.pinning import pinned

Record = Any
"""A row, with its columns as attributes."""

USUAL_SECONDS = 20
BULK_SECONDS = 840
"""For a transaction that may touch a whole catalogue, or wait behind one that does."""
# A server process keeps the memory that a heavy transaction took, so it is let go after one.
_HEAVY_SECONDS = 0.4


class DatabaseDown(Problem):
    """PostgreSQL cannot be reached, or did not answer in time."""


def lock_key(name: str) -> str:
    """The SQL for the key of an advisory lock, given the SQL for its name."""
    return f"hashtextextended({name}, 0)"


class Readable(Protocol):
    def read(self, size: int, /) -> str: ...


class Transaction:
    """Runs SQL with `:name` parameters."""

    def __init__(self, connection: connections.Connection, *, prepare: bool) -> None:
        self._cursor: Any = connection.cursor()
        self._prepare = prepare
        self._prepared = connection.prepared
        self._queued = [b"BEGIN"]

    def run(self, sql: str, /, **parameters: object) -> int:
        """Returns how many rows it touched."""
        count: int = self._execute(sql, parameters).rowcount
        return count

    def queue(self, sql: str, /, **parameters: object) -> None:
        """Run it just before the next statement or the commit, which saves a round trip."""
        if self._prepare and not sql.startswith("SET "):
            statement = statements.prepared(sql, parameters)
            if statement.execute not in self._prepared:
                self._cursor.execute(statement.prepare)
                self._prepared.add(statement.execute)
            self._queued.append(self._cursor.mogrify(statement.execute, parameters))
        else:
            self._queued.append(self._cursor.mogrify(statements.plain(sql), parameters))

    def copy(self, table: str, text: Readable) -> int:
        """Stream rows into a table. Returns how many there were."""
        if self._queued:
            self._flush()
        self._cursor.copy_expert(f"COPY {table} FROM STDIN", text)
        count: int = self._cursor.rowcount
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
        self.run(f"SELECT pg_advisory_xact_lock({lock_key(':name')})", name=name)

    def refresh_statistics(self, *tables: str) -> None:
        """After a bulk change: the next query cannot wait for autovacuum to notice it."""
        self.queue("SET LOCAL default_statistics_target = 10")
        self.queue(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")

    def _execute(self, sql: str, parameters: dict[str, object]) -> Any:
        self.queue(sql, **parameters)
        return self._flush()

    def _flush(self, *last: bytes) -> Any:
        queued, self._queued = self._queued, []
        self._cursor.execute(b"\n;".join([*queued, *last]))
        return self._cursor


@contextmanager
def transaction(
    seconds: float = USUAL_SECONDS,
    *,
    commit: bool = True,
    prepare: bool = False,
    url: str | None = None,
) -> Iterator[Transaction]:
    """Commits if the block ends well. Raises `DatabaseDown`.

    `prepare` is for small statements that run all day, where planning costs more than the work.
    """
    deadline, connection = Deadline(seconds), None
    try:
        with connections.borrowed(url or pinned(database_url)) as connection, deadline:
            deadline.watch(connection.fileno())
            try:
                yield (db := Transaction(connection, prepare=prepare))
                if commit:
                    db._flush(b"COMMIT")
            finally:
                connection.abandon_transaction()
            if seconds == BULK_SECONDS and seconds - deadline.remaining_seconds > _HEAVY_SECONDS:
                connection.close()
    except psycopg2.Error as error:
        if deadline.fired:
            raise DatabaseDown(f"PostgreSQL did not answer within {seconds:g} s") from None
        if isinstance(error, psycopg2.OperationalError) or not connection or connection.closed:
            reason = str(error).strip().partition("\n")[0]
            raise DatabaseDown(redact(f"PostgreSQL cannot be used: {reason}")) from None
        raise
