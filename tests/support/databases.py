"""Fresh databases on a real PostgreSQL, copied from one that Alembic built."""

from contextlib import contextmanager
from itertools import count

from sqlalchemy import NullPool, create_engine, make_url, text

from app.db import migrations
from tests.support import clock


class Databases:
    def __init__(self, server_url):
        self._server = make_url(server_url).set(drivername="postgresql+psycopg2")
        self._templates = set()
        self._numbers = count()

    @contextmanager
    def fresh(self, *, movable_clock=False):
        name = f"shop_{next(self._numbers)}"
        self._create(name, self._template(movable_clock), movable_clock)
        try:
            yield self._url(name)
        finally:
            self._run("postgres", f"DROP DATABASE {name} WITH (FORCE)")

    def _template(self, movable_clock):
        name = "migrated_with_clock" if movable_clock else "migrated"
        if name not in self._templates:
            self._create(name, "template0", movable_clock)
            if movable_clock:
                self._run(name, clock.INSTALL)
            migrations.upgrade(self._url(name))
            self._templates.add(name)
        return name

    def _create(self, name, template, movable_clock):
        self._run("postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        if movable_clock:
            self._run("postgres", f"ALTER DATABASE {name} SET search_path = {clock.SEARCH_PATH}")

    def _url(self, name):
        return self._server.set(database=name).render_as_string(hide_password=False)

    def _run(self, database, sql):
        engine = create_engine(
            self._url(database), poolclass=NullPool, isolation_level="AUTOCOMMIT"
        )
        with engine.connect() as connection:
            connection.execute(text(sql))
