import pytest
from alembic import command
from sqlalchemy import NullPool, create_engine, inspect

from app.db import migrations
from app.db.tables import metadata
from app.errors import Problem

_SHAPE = """
    SELECT indexname, replace(indexdef, schemaname || '.', '') FROM pg_indexes
    WHERE schemaname = %(schema)s AND tablename <> 'alembic_version'
    UNION ALL
    SELECT table_name || '.' || column_name,
           concat_ws(' ', collation_name, column_default, generation_expression)
    FROM information_schema.columns
    WHERE table_schema = %(schema)s AND table_name <> 'alembic_version'
"""


def test_the_migrations_build_the_schema_of_the_models(database_url):
    command.check(migrations.alembic_config(database_url))

    # Alembic does not compare the conditions of indexes, defaults or generated columns.
    with create_engine(database_url, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA models; SET LOCAL search_path = models")
        metadata.create_all(connection)
        migrated, modelled = (
            dict(connection.exec_driver_sql(_SHAPE, {"schema": schema}).all())
            for schema in ("public", "models")
        )
    assert migrated == modelled


def test_the_migrations_go_down_and_up_again(database_url):
    command.downgrade(migrations.alembic_config(database_url), "base")
    engine = create_engine(database_url, poolclass=NullPool)
    assert inspect(engine).get_table_names() == ["alembic_version"]
    assert not migrations.is_current(database_url)

    migrations.upgrade(database_url)

    assert migrations.is_current(database_url)


def test_a_server_that_is_too_old_is_refused_with_the_mend(database_url, monkeypatch):
    monkeypatch.setattr(migrations, "OLDEST_POSTGRES", 99)

    with pytest.raises(Problem, match=r"PostgreSQL \d+, and stocksync needs 99 or later\. Up"):
        migrations.is_current(database_url)
