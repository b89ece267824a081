"""Moves a database's time. PostgreSQL is the product's clock, so the product needs no hook."""

from datetime import UTC, datetime, timedelta

from app.db.engine import transaction

# Found before PostgreSQL's own functions once `pg_catalog` stands last in the search path.
INSTALL = """
    CREATE SCHEMA clock;
    CREATE TABLE clock.shift AS SELECT interval '0' AS by;
    CREATE FUNCTION clock.now() RETURNS timestamptz STABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN pg_catalog.now() + (SELECT by FROM clock.shift); END';
    CREATE FUNCTION clock.clock_timestamp() RETURNS timestamptz LANGUAGE plpgsql
        AS 'BEGIN RETURN pg_catalog.clock_timestamp() + (SELECT by FROM clock.shift); END';
"""
SEARCH_PATH = "public, clock, pg_catalog"


class Clock:
    """Runs on from wherever it is put."""

    def __init__(self):
        self._shift = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self._shift

    def advance(self, **duration):
        self.set(self() + timedelta(**duration))

    def set(self, moment):
        self._shift = moment - datetime.now(UTC)
        with transaction() as db:
            db.run("UPDATE clock.shift SET by = make_interval(secs => :s)", s=self._seconds)

    @property
    def _seconds(self):
        return self._shift.total_seconds()
