import pytest
from lxml import html

from app.db import heartbeats
from app.db.engine import transaction
from app.web.server import application
from tests.support.machine import listens
from tests.support.waiting import wait_until


@pytest.fixture
def page(shop, ozon):
    """The application in this process, asked as a browser on this machine would ask it."""
    client = application(shop.settings.web.listen).test_client()
    client.environ_base["HTTP_SEC_FETCH_SITE"] = "same-origin"
    return client


@pytest.fixture
def at_work(shop, ozon):
    """A shop in step, with the heartbeats that its programs would have left."""
    shop.stock_up({"MUG": 5, "PLATE": 8}, ozon)
    shop.cycle()
    with transaction() as db:
        for role in ("worker", "beat"):
            heartbeats.worked(db, role, role)


@pytest.fixture
def start_web(shop):
    """Starts the real `stocksync web`, and returns its address."""

    def start(env=None):
        process, address = shop.start("web", "app", "web", env=env), shop.settings.web.listen
        wait_until(lambda: listens(address) or process.popen.poll(), what="the page")
        assert process.popen.poll() is None, process.log
        return f"http://{address.host}:{address.port}"

    return start


@pytest.fixture
def read(page):
    """The words of a page, as one line."""

    def words(path="/", **query):
        reply = page.get(path, query_string=query)
        assert reply.status_code == 200
        return " ".join(" ".join(html.fromstring(reply.text).find("body").itertext()).split())

    return words
