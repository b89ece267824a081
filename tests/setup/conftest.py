import os

import pytest
from click.testing import CliRunner

from app.cli import stocksync
from app.errors import Problem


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
    """Runs a command in this process, which saves a second each time. `typed` are its answers."""
    monkeypatch.chdir(shop.folder)
    monkeypatch.setattr("app.logs.configure", lambda level: None)
    monkeypatch.setenv("COLUMNS", "1000")

    def run(*arguments, typed=()):
        lines = "".join(f"{line}\n" for line in typed)
        result = CliRunner().invoke(stocksync, list(map(str, arguments)), input=lines)
        said, code = result.output, result.exit_code
        if isinstance(result.exception, Problem):
            said, code = said + str(result.exception), result.exception.exit_code
        elif result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        print(said)
        return code, said

    return run
