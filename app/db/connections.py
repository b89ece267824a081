"""Connections to PostgreSQL, kept open between transactions.

SQLAlchemy describes and migrates the schema. Loading it for its pool too would cost each
process 13 MB, and each command a quarter of a second.
"""

import os
import select
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg2
import psycopg2.extensions

_KEPT = 2
_SESSION = {
    "timezone": "UTC",
    "jit": "off",
    "work_mem": "16MB",
    "temp_buffers": "1MB",  # In time each connection fills all that it may.
    "random_page_cost": "1.1",
    "plan_cache_mode": "force_generic_plan",
    # Neither a frozen client nor one that has given up may keep its locks.
    "idle_in_transaction_session_timeout": "20s",
    "client_connection_check_interval": "2s",
}


class Connection(psycopg2.extensions.connection):
    prepared: set[str]

    def abandon_transaction(self) -> None:
        """Where it cannot be rolled back, the connection is closed, which does the same."""
        try:
            if self.info.transaction_status != psycopg2.extensions.TRANSACTION_STATUS_IDLE:
                self.cursor().execute("ROLLBACK")
        except psycopg2.Error:
            self.close()


# By process too: a forked child must leave its parent's connections alone.
_idle: dict[tuple[int, str], list[Connection]] = {}


def connect(url: str) -> Connection:
    connection = psycopg2.connect(
        f"postgresql://{url.partition('://')[2]}",
        connection_factory=Connection,
        connect_timeout=5,
        # A link that dies without a word must not hold a bulk transaction until its deadline.
        keepalives_idle=10,
        keepalives_interval=5,
        keepalives_count=3,
        application_name="stocksync",
        client_encoding="utf8",
        options=" ".join(f"-c {name}={value}" for name, value in _SESSION.items()),
    )
    connection.prepared = set()
    connection.autocommit = True  # The driver would spend a round trip on each BEGIN and COMMIT.
    return connection


@contextmanager
def borrowed(url: str) -> Iterator[Connection]:
    """Hand it back with no transaction open, or closed."""
    idle = _idle.setdefault((os.getpid(), url), [])
    connection = _alive(idle) or connect(url)
    try:
        yield connection
    finally:
        if connection.closed or len(idle) >= _KEPT:
            connection.close()
        else:
            idle.append(connection)


def close_idle() -> None:
    for (pid, _), idle in _idle.items():
        while pid == os.getpid() and idle:
            idle.pop().close()


def _alive(idle: list[Connection]) -> Connection | None:
    while True:
        try:
            connection = idle.pop()
        except IndexError:
            return None
        # An idle connection has nothing to read but its server's goodbye. Unlike a ping, looking
        # costs no round trip and cannot hang.
        poll = select.poll()
        poll.register(connection, select.POLLIN)
        if not poll.poll(0):
            return connection
        connection.close()
