"""`stocksync demo`, on the real stack."""

import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from app.local.demo import story
from app.local.demo.clock import Clock
from app.local.demo.shop import Shop
from app.sandbox.account import LoggedWrite
from tests.docs.manual import arguments, typed
from tests.support.machine import end_everything_in, free_port, processes_in

DEMO = arguments(typed("stocksync demo"))
# A backlog of 5 s in place of 20 keeps the whole story within a test's time.
WITH_A_SMALL_BACKLOG = "from app.cli import demo, main; demo.backlog_for = lambda _: 600; main()"


@pytest.fixture
def start(tmp_path, sandbox):
    """Starts a demo among a user's settings, each of which would show if it were used."""
    own, temporary = tmp_path / "own", tmp_path / "tmp"
    own.mkdir(), temporary.mkdir()
    (own / "stocksync.toml").write_text("not TOML")
    (own / ".env").write_text("not a variable")
    nowhere = f"127.0.0.1:{free_port()}"
    env = os.environ | {
        "TMPDIR": str(temporary),
        "STOCKSYNC_HOME": str(own / "home"),
        "DATABASE_URL": f"postgresql://{nowhere}/shop",
        "REDIS_URL": f"redis://{nowhere}",
        "CELERY_BROKER_URL": f"redis://{nowhere}",
        "SENTRY_DSN": sandbox.sentry.dsn,
    }

    def run(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.Popen(command, cwd=own, env=env, stdout=subprocess.PIPE, text=True)

    yield run
    left = processes_in(temporary)
    end_everything_in(temporary)
    assert (left, list(temporary.iterdir())) == ([], [])
    assert (len(list(own.iterdir())), sandbox.sentry.raw) == (2, b"")


def test_the_story_is_told_to_its_end_and_ctrl_c_leaves_nothing(start):
    told = ""
    with start("-c", WITH_A_SMALL_BACKLOG, *DEMO, "--for", "1h") as demo:
        for line in demo.stdout:
            told += line
            if "Ozon was sent" in line and told.count("Ozon was sent") == 1:
                demo.send_signal(signal.SIGINT)

    assert demo.returncode == 0, told
    for words in (
        "Flower: http://127.0.0.1:",
        "Ozon shows 0",
        "Ozon and Yandex Market show 44",
        "Answers of 429: 0",
        "Telegram: ",
        "The watchdog restarted both",
        "went through 117, 112, 105 meanwhile. Ozon was sent: 105",
    ):
        assert words in told


def test_the_shortest_demo_still_ends_with_a_true_comparison(start):
    with start("-m", "app", *DEMO, "--for", "1s") as demo:
        told = demo.stdout.read()

    assert demo.returncode == 0, told
    assert "take longer than --for allows" in told
    counts = re.findall(r"(\d+) of 400 listings are right(?:, and (\d+) are queued)?", told)
    assert [int(right) + int(queued or 0) for right, queued in counts] == [400] * 3


@pytest.fixture
def out_of_time(shop, sandbox, monkeypatch):
    """A demo shop with one change planned and unsent, and a function that tells its ending."""
    monkeypatch.setattr(story, "_PATIENCE_SECONDS", 0)
    staged, idle, lines = Shop(sandbox, 1), SimpleNamespace(check=lambda: None), []
    shop.configure(**staged.tables())
    shop.read_catalogues(), shop.poll(), shop.sync(), shop.read_back()
    staged.ozon.log.append(LoggedWrite(at=0))
    told = story.Story(staged, sandbox.telegram, idle, Clock(0), lambda _, it: lines.append(it))
    return staged, lambda: (told.tell(), lines)


def test_when_time_is_up_a_figure_that_is_queued_is_no_fault(out_of_time):
    _, ending = out_of_time

    right, lines = ending()

    assert right
    assert "Ozon: 300 of 301 listings are right, and 1 are queued with the right figure." in lines


def test_a_figure_that_is_queued_wrong_or_not_at_all_is_a_fault(out_of_time):
    staged, ending = out_of_time
    staged.count(staged.delivered[0], 777)
    staged.ozon.set_stock("MUG-001", 99)

    right, lines = ending()

    assert not right
    assert "Ozon: 299 of 301 listings are right." in lines
