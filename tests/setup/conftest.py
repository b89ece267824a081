import os

import pytest

from tests.support import commands


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    """init takes these from the environment, and would try them."""
    for name in list(os.environ):
        if name.startswith(("OZON", "WB", "YANDEX", "TELEGRAM", "SOURCE_", "MOYSKLAD_")):
            monkeypatch.delenv(name)
    for name in ("ALERT_URL", "DEAD_MAN_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def command(shop, monkeypatch):
    """Runs a command in the shop's folder, leaving this process's logging as it is."""
    monkeypatch.chdir(shop.folder)
    monkeypatch.setattr("app.logs.configure", lambda level: None)
    return commands.command
