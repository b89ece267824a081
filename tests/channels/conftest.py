import pytest

from app.sandbox import Sandbox
from tests.support.markets import WAYS, Market, StillClock


@pytest.fixture
def time():
    return StillClock()


@pytest.fixture
def sandbox(time):
    with Sandbox(clock=time) as running:
        yield running


@pytest.fixture(params=WAYS)
def way(request):
    return request.param


@pytest.fixture
def market(sandbox, way):
    return Market(sandbox, way)
