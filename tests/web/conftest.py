import pytest

from tests.support.machine import listens
from tests.support.waiting import wait_until


@pytest.fixture
def start_web(shop):
    """Starts the real `stocksync web`, and returns its address."""

    def start(env=None):
        process, address = shop.start("web", "app", "web", env=env), shop.settings.web.listen
        wait_until(lambda: listens(address) or process.popen.poll(), what="the page")
        assert process.popen.poll() is None, process.log
        return f"http://{address.host}:{address.port}"

    return start
