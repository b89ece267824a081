"""The manual's stocksync and Celery commands, typed at a service that runs."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest
import requests
from click.testing import CliRunner

from app.cli import COMMANDS, stocksync
from app.cli.invocation import invocation
from app.db import connections
from app.db.engine import transaction
from app.errors import Problem
from tests.docs.manual import ROOT, arguments, commands, replaced, sample, typed
from tests.support.machine import end_everything_in, free_port, processes_in

PLACEHOLDERS = {
    "SKU": "MUG-001",
    "FILE": "stock.csv",
    "KIND": "guard",
    "TOPIC": "refused",
    "NAME": "worker3",
    "NUMBER": "1",
    "ID": "1",
    "CHANNEL": "ozon",
}
# These run until stopped, ask questions or replace the database, so each is taken by name.
APART = "demo|init|run|web|sandbox|watch|backup|restore"
BRIEF = commands(rf"stocksync (?!(?:{APART})\b).+|stocksync (.+ --help|watch --forget .+)")

SANDBOX = typed("stocksync sandbox")
SANDBOX_TO_CONFIG = typed("stocksync sandbox > .+")
CURL_LINES = sample("sandbox", "S=http")
RUN = typed("stocksync run")
TAIL = typed("tail .+")
THIRD_WORKER = typed("celery -A app worker -n worker3.+")
BACKUPS = commands("stocksync backup.*")
RESTORES = commands("stocksync restore .+")

OWN_SERVERS = sample("running", "DATABASE_URL=")
PLAIN_PROGRAMS = commands("celery -A app (worker|beat)|stocksync watch")
FLOWER = typed("celery -A app flower --address=127.0.0.1")
CALL = typed("celery -A app call .+")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path / ".stocksync"
    end_everything_in(tmp_path / ".stocksync")
    connections.close_idle()


def test_a_shop_is_run_commanded_backed_up_and_restored(home, terminal):
    """One test, because starting the service costs more than all that is done with it."""
    port, page = free_port(), free_port()
    config, ozon = Path("stocksync.toml"), f"http://127.0.0.1:{port}/sandbox/ozon"
    terminal.start(f"{SANDBOX_TO_CONFIG} --port {port} --skus 20")
    terminal.wait_until(lambda: config.exists() and "moysklad" in config.read_text(), what="config")
    with config.open("a") as more:
        for table, listen in {"web": page, "flower": free_port()}.items():
            print(f'[{table}]\nlisten = "127.0.0.1:{listen}"', file=more)
    unpaced = {"[alerts]": "[alerts]\nmessages_per_minute = 6000"}
    config.write_text(replaced(config.read_text(), unpaced))

    run = terminal.start(RUN, port=page)
    third = terminal.start(THIRD_WORKER)
    terminal.wait_until(lambda: "MUG-001" in requests.get(ozon).text, what="a write")
    terminal.wait_until(lambda: has_worked(third), what="the third worker")
    third.terminate()
    tail = terminal.start(TAIL)
    terminal.wait_until(lambda: "level=info" in terminal.said(tail), what="a line of the log")

    Path("stock.csv").write_text("sku,quantity\nMUG-001,5\n")
    # Those that wait go first, before a changed figure could meet Ozon's cooldown.
    for line in sorted(BRIEF, key=lambda line: "--wait" not in line):
        try_briefly(line)

    for line in BACKUPS:
        terminal.run(line.replace("/var/backups", str(home)))
    [in_the_folder], [here] = home.glob("*.dump"), Path().glob("*.dump")
    run.send_signal(signal.SIGINT)
    assert (run.wait(120), third.wait(120)) == (0, 0)
    in_the_folder.rename("stocksync.dump")
    for line in RESTORES:
        assert "Restored" in terminal.run(line.replace("FILE", here.name))
    assert processes_in(home) == []


def has_worked(program):
    with transaction() as db:
        return db.value("SELECT worked_at FROM heartbeats WHERE pid = :pid", pid=program.pid)


def try_briefly(line):
    """In this process, which saves a second each time."""
    name, *words = [PLACEHOLDERS.get(word, word) for word in arguments(line)]
    result = CliRunner().invoke(stocksync, [name, *words])
    # Named bare in a sentence, a command may ask what to act on.
    asks = words in ([], ["retry"]) or isinstance(result.exception, Problem)
    assert result.exit_code in (0, 1) or asks, (line, result.output)
    assert isinstance(result.exception, SystemExit | Problem | None), line


def test_a_hint_can_be_pasted_where_stocksync_is_not_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(ROOT)

    assert invocation() == "bin/stocksync"
    assert shlex.split(invocation(from_anywhere=True)) == [str(ROOT / "bin/stocksync")]


def test_the_list_of_commands_is_whole():
    listed = re.findall(r"`stocksync ([\w-]+)", (ROOT / "docs/commands.md").read_text())
    assert set(listed) == COMMANDS.keys()


def test_plain_celery_syncs_a_shop_on_its_own_servers(shop, ozon, terminal, monkeypatch):
    ours = {
        "postgresql://stocksync:PASSWORD@127.0.0.1:5432/stocksync": os.environ["DATABASE_URL"],
        "redis://:PASSWORD@127.0.0.1:6379/0": os.environ["REDIS_URL"],
    }
    (shop.folder / ".env").write_text(replaced(OWN_SERVERS, ours))
    monkeypatch.delenv("DATABASE_URL")
    monkeypatch.delenv("REDIS_URL")
    shop.configure(sync={"interval": "10m"}, alerts={"dead_man_url": shop.sandbox.dead_man.url})
    shop.stock_up({"MUG": 5}, ozon)
    flower = free_port()

    for line in PLAIN_PROGRAMS:
        terminal.start(line)
    terminal.start(f"{FLOWER} --port={flower}", port=flower)
    terminal.wait_until(lambda: ozon.stock("MUG") == 5, what="the first write")
    shop.wms.set("MUG", 2)
    terminal.run(CALL)

    terminal.wait_until(lambda: ozon.stock("MUG") == 2, what="the sync that was called for")
    watching = "SELECT worked_at FROM heartbeats WHERE role = 'watchdog'"
    terminal.wait_until(lambda: shop.value(watching), what="the watchdog")
    assert requests.get(f"http://127.0.0.1:{flower}/").ok
    assert not list(shop.folder.glob("home/postgres*"))


def test_the_sandbox_is_driven_with_curl(terminal):
    port = free_port()
    sandbox = terminal.start(f"{SANDBOX} --port {port}")
    terminal.wait_until(lambda: "The sandbox is at" in terminal.said(sandbox), what="the sandbox")

    terminal.run(replaced(CURL_LINES, {"8790": port, "curl ": "curl --fail-with-body "}))
