import socket
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from app.net.failures import AccountRefused, TryAgain
from app.sources.read import Unreadable

ALL = "SELECT sku, quantity FROM goods"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


class Warehouse:
    def __init__(self, source, url):
        self.url = make_url(url).set(drivername=make_url(url).get_backend_name())
        self._source = source
        self._engine = create_engine(url, poolclass=NullPool)

    def run(self, statement):
        with self._engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def source(self, query=ALL, **table):
        return self._source(kind="sql", url=self.url.render_as_string(False), query=query, **table)


def stocked(warehouse):
    warehouse.run("CREATE TABLE goods (sku text, quantity numeric(9, 3))")
    warehouse.run("INSERT INTO goods VALUES ('007', 1.25), ('B:1', 12), ('C', NULL)")
    return warehouse


@pytest.fixture
def postgres(source, database_url):
    url = make_url(database_url).set(drivername="postgresql+psycopg2")
    return stocked(Warehouse(source, url))


@pytest.fixture(params=["sqlite", "postgres"])
def warehouse(request, source, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return stocked(Warehouse(source, f"sqlite:///{tmp_path}/warehouse.db"))


def test_a_query_is_read_and_an_equal_result_is_unchanged(warehouse):
    stock = warehouse.source(f"{ALL} WHERE sku NOT LIKE '%;:x' ORDER BY sku;")
    assert stock.stock() == {"007": 1, "B:1": 12, "C": None}
    assert stock.read().coverage == "unchanged"
    warehouse.run("UPDATE goods SET quantity = 0")
    assert stock.stock() == {"007": 0, "B:1": 0, "C": 0}


def test_a_query_cannot_write(warehouse):
    with pytest.raises(Unreadable, match="refused the query"):
        warehouse.source("DELETE FROM goods RETURNING sku, quantity").read()
    assert len(warehouse.run(ALL)) == 3


def test_even_a_write_that_no_rollback_undoes_is_refused(postgres):
    postgres.run("CREATE SEQUENCE numbers")
    with pytest.raises(Unreadable, match="read-only"):
        postgres.source("SELECT 'A' AS sku, nextval('numbers') AS quantity").read()


def test_a_wrong_query_gives_the_databases_reason(warehouse):
    with pytest.raises(Unreadable, match="amount"):
        warehouse.source("SELECT sku, amount FROM goods").read()


def test_a_query_with_no_rows_is_no_empty_shop(warehouse):
    with pytest.raises(Unreadable, match="no rows"):
        warehouse.source(f"{ALL} WHERE 1 = 0").read()


@pytest.mark.timeout(60)
def test_an_endless_query_is_stopped_on_the_databases_side_too(warehouse):
    with pytest.raises(TryAgain, match=r"within 0\.3 s"):
        warehouse.source(
            ENDLESS.replace("SELECT 1 ", "SELECT 1 FROM goods "), timeout="300ms"
        ).read()
    warehouse.run("DROP TABLE goods")  # Waits for the query's lock.


def test_more_rows_than_a_batch_and_binary_columns_come_through(postgres):
    query = (
        "SELECT 'S' || n AS sku, n AS quantity, 'a'::bytea AS ref FROM generate_series(1, 12000) n"
    )
    assert postgres.source(query).stock() == {f"S{n}": n for n in range(1, 12001)}


def test_a_wrong_password_is_refused_without_being_shown(postgres):
    with pytest.raises(AccountRefused, match="refused the login") as raised:
        postgres.source(password="wrong@pass/word").read()
    assert "wrong@" not in str(raised.value)


def test_a_server_that_says_nothing_is_given_up_on(source):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://reader@127.0.0.1:{silent.getsockname()[1]}/warehouse"
        with pytest.raises(TryAgain, match="did not answer"):
            source(kind="sql", url=url, query=ALL, timeout="100ms").read()


def test_an_sqlite_file_lies_beside_the_config_and_is_never_created(source, tmp_path):
    stock = source(kind="sql", url="sqlite:///склад #1.db", query="SELECT 'A' sku, 2 quantity")
    with pytest.raises(Unreadable, match="no such file"):
        stock.read()
    assert list(tmp_path.iterdir()) == []
    with closing(sqlite3.connect(tmp_path / "склад #1.db")):
        assert stock.stock() == {"A": 2}


@pytest.mark.parametrize(
    ("scheme", "named"), [("mssql+pymssql", "driver pymssql"), ("paradox", "called paradox")]
)
def test_a_missing_driver_is_named(source, scheme, named):
    with pytest.raises(AccountRefused, match=named):
        source(kind="sql", url=f"{scheme}://127.0.0.1:9/warehouse", query=ALL).read()
