"""`kind = "sql"`: one read-only query. Its rows are copied first, to free the database soon."""

import contextlib
import io
import pickle
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, exc, make_url

from app.deadlines import Deadline
from app.errors import Problem
from app.net.failures import AccountRefused, TryAgain
from app.redaction import redact
from app.settings.sources import SqlSource
from app.settings.timers import Timers
from app.sources.formats import Tally, limits
from app.sources.read import Cursor, LoginRefused, Mend, Read, Unreadable
from app.sources.snapshot import Snapshot
from app.sources.waiting import within

_BATCH_ROWS = 5000
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}
# Drivers give a refused login the same class as a dead network.
_REFUSED_LOGIN = re.compile(
    r"authentication failed|no password|pg_hba|does not exist|denied|login failed", re.IGNORECASE
)
_WRONG_PASSWORD = re.compile(r"password|Login failed")


def read_query(
    config: SqlSource, cursor: Cursor, now: datetime, timezone: ZoneInfo, timers: Timers
) -> Read:
    engine = _engine(config, timers)
    name = f"The database {engine.url.host or Path(engine.url.database or '').name}".strip()
    seconds = config.timeout.total_seconds()
    with Snapshot("The query's result") as snapshot:
        header = within(
            seconds, name, lambda: _fetch(engine, config.query, seconds, snapshot, name)
        )
        if snapshot.digest == cursor.get("digest"):
            return Read(now, "unchanged", cursor=cursor)
        tally = Tally(config, as_of=now, timezone=timezone)
        tally.add_table(header, _rows(snapshot.path))
        return replace(tally.finish(), cursor={"digest": snapshot.digest})


def _engine(config: SqlSource, timers: Timers) -> Engine:
    try:
        url = _url(config)
        options = {}
        if url.get_driver_name() == "psycopg2":
            options["connect_timeout"] = max(2, round(timers.connect.total_seconds()))
        return create_engine(url, poolclass=NullPool, connect_args=options)
    except ImportError as error:
        raise AccountRefused(
            f"The database driver {error.name} is not installed. Install it beside stocksync, "
            "or name another in the source's url, like mysql+pymysql://..."
        ) from None
    except exc.NoSuchModuleError:
        raise AccountRefused(
            f"SQLAlchemy knows no database called {config.url.partition(':')[0]}. "
            "Mend the source's url, or install that dialect beside stocksync."
        ) from None
    except (exc.ArgumentError, ValueError):
        raise AccountRefused(
            "The source's url is not valid. Write it like postgresql://reader@host:5432/warehouse"
        ) from None


def _url(config: SqlSource) -> URL:
    url = make_url(config.url)
    if config.password:
        url = url.set(password=config.password.get_secret_value())
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg2")
    if url.get_backend_name() == "sqlite":
        file = config.url.partition(":///")[2]
        return url.set(database=f"file:{quote(file)}", query={"mode": "ro", "uri": "true"})
    return url


def _fetch(engine: Engine, query: str, seconds: float, snapshot: Snapshot, name: str) -> list[str]:
    """Returns the column names. Nothing is ever committed."""
    connected = False
    try:
        with Deadline(seconds) as deadline, engine.connect() as connection:
            connected = True
            _restrain(connection, deadline)
            result = connection.exec_driver_sql(
                query, execution_options={"stream_results": True, "no_parameters": True}
            )
            if not result.returns_rows:
                raise Unreadable("The query gives no rows.", Mend("query", "Write a SELECT."))
            header = list(result.keys())
            snapshot.write(_pickled(header))
            for number, batch in enumerate(result.partitions(_BATCH_ROWS)):
                limits.check_count(number * _BATCH_ROWS + len(batch), limits.ROWS, "rows")
                snapshot.write(_pickled([tuple(row) for row in batch]))
            return header
    except exc.DBAPIError as error:
        if deadline.remaining_seconds <= 0:
            raise TryAgain(f"{name} did not answer within {seconds:.3g} s.") from None
        raise _meaning(error, engine, name, connected=connected) from None


def _restrain(connection: Connection, deadline: Deadline) -> None:
    """Forbid writes, and have the query stopped on the database's side too when time is up."""
    dialect = connection.dialect.name
    driver: Any = connection.connection.dbapi_connection
    if connection.dialect.driver == "psycopg2":
        deadline.watch(driver.fileno())
    if statement := _READ_ONLY.get(dialect):
        connection.exec_driver_sql(statement)
    if dialect == "postgresql":
        milliseconds = max(0, round(deadline.remaining_seconds * 1000)) + 1
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {milliseconds}")
    if dialect == "sqlite":
        driver.set_progress_handler(lambda: deadline.remaining_seconds <= 0, 100_000)


def _meaning(error: exc.DBAPIError, engine: Engine, name: str, *, connected: bool) -> Problem:
    reason = redact(str(error.orig)).strip().partition("\n")[0].rstrip(".")
    sqlite = engine.dialect.name == "sqlite"
    if not connected and sqlite:
        return Unreadable(f"{name} cannot be opened: there is no such file, or no right to it.")
    if not connected and _REFUSED_LOGIN.search(reason):
        refusal = LoginRefused if _WRONG_PASSWORD.search(reason) else AccountRefused
        return refusal(f"{name} refused the login: {reason}. Check url and password.")
    passing = "locked" in reason if sqlite else isinstance(error, exc.OperationalError)
    if passing or not connected or error.connection_invalidated:
        return TryAgain(f"{name} failed: {reason}.")
    return Unreadable(
        f"{name} refused the query: {reason}.", Mend("query", "Mend the source's query.")
    )


def _pickled(value: object) -> bytes:
    """Pickle keeps a decimal a number, where as text "1.250" would be ambiguous."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer)
    pickler.dispatch_table = {memoryview: lambda view: (str, (view.hex(),))}
    pickler.dump(value)
    return buffer.getvalue()


def _rows(path: Path) -> Iterator[Sequence[object]]:
    with path.open("rb") as file, contextlib.suppress(EOFError):
        pickle.load(file)  # The header.
        while True:
            yield from pickle.load(file)
