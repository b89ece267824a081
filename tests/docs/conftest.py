import pytest

from tests.docs.terminal import Terminal


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    opened.close()
