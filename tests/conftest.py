import os

import pytest
from redis import Redis

from app.db import connections
from app.local.servers import embedded
from app.sandbox import Sandbox
from tests.support.clock import Clock
from tests.support.databases import Databases
from tests.support.machine import end_everything_in
from tests.support.shop import Shop
from tests.support.stub import serving
from tests.support.watching import watched


@pytest.fixture(scope="session", autouse=True)
def no_real_services():
    """Whatever the developer's shell names, no test may reach it."""
    for name in ("DATABASE_URL", "REDIS_URL", "SENTRY_DSN", "STOCKSYNC_CONFIG", "STOCKSYNC_HOME"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("servers")) as running:
        yield running


@pytest.fixture(scope="session")
def databases(servers):
    return Databases(servers.database_url)


@pytest.fixture
def database_url(databases, request):
    """An empty, migrated database. Its time can be moved if the test also takes `clock`."""
    with databases.fresh(movable_clock="clock" in request.fixturenames) as url:
        yield url


@pytest.fixture
def redis_url(servers):
    with Redis.from_url(servers.redis_url) as client:
        client.flushall()
    return servers.redis_url


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def sandbox(request):
    clock = request.getfixturevalue("clock") if "clock" in request.fixturenames else None
    with Sandbox(clock=clock) as running:
        yield running


@pytest.fixture
def wms(sandbox):
    return sandbox.wms


@pytest.fixture
def shop(tmp_path, monkeypatch, sandbox, database_url, redis_url):
    """A shop with the WMS as its source and no channel yet."""
    monkeypatch.setenv("DATABASE_URL", database_url)
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("STOCKSYNC_CONFIG", str(tmp_path / "stocksync.toml"))
    monkeypatch.setenv("STOCKSYNC_HOME", str(tmp_path / "home"))
    made = Shop(tmp_path, sandbox)
    yield made
    made.close()
    end_everything_in(tmp_path / "home")
    connections.close_idle()


@pytest.fixture
def ozon(shop, sandbox):
    """The shop's channel "ozon", with its limits and cooldown lifted."""
    return shop.connect("ozon", sandbox.ozon(requests_per_minute=None, item_cooldown=0))


@pytest.fixture
def watch(shop, ozon, clock):
    return watched(shop, ozon, clock)


@pytest.fixture
def stub():
    with serving() as server:
        yield server
