import pytest

from tests.support.machine import end_everything_in


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home with an awkward name, for which no server of one's own is set."""
    folder = tmp_path / "мой склад 100% #1"
    for name in ("DATABASE_URL", "REDIS_URL", "STOCKSYNC_SUPERVISED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("STOCKSYNC_HOME", str(folder))
    monkeypatch.setenv("STOCKSYNC_CONFIG", str(tmp_path / "stocksync.toml"))
    yield folder
    end_everything_in(folder)
