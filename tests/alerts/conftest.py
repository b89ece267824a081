import pytest

from tests.support.watching import watched


@pytest.fixture
def watch(shop, ozon, clock):
    return watched(shop, ozon, clock)
