import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
import redis
from sqlalchemy import NullPool, create_engine, exc, text

from app.db import migrations
from app.errors import ConfigError, Problem
from app.local.daemons import PidFile
from app.local.servers import Servers, embedded, running
from app.redaction import redact
from app.settings.home import database_url, redis_url
from tests.support.machine import processes_in
from tests.support.waiting import wait_until

COMMAND = """
import sys
from app.local.servers import running
with running():
    print("in", flush=True)
    sys.stdin.read()
"""


def ask(url, query):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        return connection.scalar(text(query))


def start_command():
    return subprocess.Popen(
        [sys.executable, "-c", COMMAND], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def test_the_servers_are_durable_private_and_not_roots(home):
    with embedded(home) as servers:
        for setting, value in {"fsync": "on", "synchronous_commit": "on", "jit": "off"}.items():
            assert ask(servers.database_url, f"SHOW {setting}") == value
        assert ask(servers.database_url, "SELECT lower('ЖУК')") == "жук"
        policy = redis.Redis.from_url(servers.redis_url).config_get("maxmemory-policy")
        assert policy == {"maxmemory-policy": "noeviction"}

        for server in (servers.postgres, servers.redis):
            process, url = psutil.Process(server.pid), urlsplit(server.url)
            assert process.uids().effective != 0
            assert {c.laddr.ip for c in process.net_connections("inet")} == {"127.0.0.1"}
            assert url.password not in " ".join(process.cmdline())
            assert redact(url.password) == "***"
            assert stat.S_IMODE((home / f"{server.name}.url").stat().st_mode) == 0o600
        with pytest.raises(redis.AuthenticationError):
            redis.Redis.from_url(f"redis://127.0.0.1:{urlsplit(servers.redis_url).port}").ping()
        with pytest.raises(exc.OperationalError, match="password"):
            ask(servers.database_url.replace("@", "x@"), "SELECT 1")

    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert processes_in(home) == []


def test_commands_overlap_in_any_order_and_the_last_one_out_stops_the_servers(home):
    first, killed, last = commands = [start_command() for _ in range(3)]
    assert [command.stdout.readline() for command in commands] == ["in\n"] * 3
    pids = (Servers(home).postgres.pid, Servers(home).redis.pid)

    first.communicate()
    killed.kill()
    killed.communicate()

    assert (Servers(home).postgres.pid, Servers(home).redis.pid) == pids
    assert migrations.is_current(database_url())
    assert redis.Redis.from_url(redis_url()).ping()

    last.terminate()
    last.wait()

    assert processes_in(home) == []


def test_joining_running_servers_imports_neither_alembic_nor_rattler(home):
    code = COMMAND + "    sys.exit(bool({'alembic', 'rattler'} & set(sys.modules)))"
    with running():
        assert subprocess.run([sys.executable, "-c", code], input=b"").returncode == 0


def test_data_outlives_a_killed_server_a_taken_port_and_a_lost_password(home):
    with embedded(home) as servers:
        ask(servers.database_url, "CREATE TABLE kept AS SELECT 7 AS n; SELECT 1")
        os.kill(servers.postgres.pid, signal.SIGKILL)
        wait_until(lambda: len(processes_in(home)) == 1, what="only Redis to be left")
        servers.postgres.start()
        assert ask(servers.database_url, "SELECT n FROM kept") == 7

    port = urlsplit(servers.database_url).port
    with socket.create_server(("127.0.0.1", port)), embedded(home):
        assert ask(database_url(), "SELECT n FROM kept") == 7

    (home / "postgres.url").unlink()
    with embedded(home):
        assert ask(database_url(), "SELECT n FROM kept") == 7


def test_after_a_power_cut_another_process_with_the_old_pid_does_not_bar_the_start(home):
    with embedded(home) as servers:
        lock = servers.postgres.data / "postmaster.pid"
        stale = lock.read_text().replace(str(servers.postgres.pid), str(servers.redis.pid), 1)
        servers.postgres.stop()
        lock.write_text(stale)
        shutil.chown(lock, lock.parent.owner())

        servers.postgres.start()

        assert ask(servers.database_url, "SELECT 1") == 1


def test_a_server_that_cannot_start_is_a_problem_except_to_those_who_report_it(home, caplog):
    with embedded(home) as servers:
        pass
    (servers.postgres.data / "global" / "pg_control").unlink()

    with pytest.raises(Problem, match=r"(?s)PostgreSQL did not start.*pg_control"), running():
        pass
    with running(migrate=False):
        assert redis.Redis.from_url(redis_url()).ping()

    assert "PostgreSQL did not start" in caplog.text
    assert processes_in(home) == []


def test_a_server_of_ones_own_replaces_only_its_embedded_twin(home, tmp_path, monkeypatch):
    with embedded(tmp_path / "elsewhere") as own:
        monkeypatch.setenv("DATABASE_URL", own.database_url.replace("ql+psycopg2", ""))
        with running():
            assert database_url() == own.database_url
            assert migrations.is_current(own.database_url)
            assert [process.name() for process in processes_in(home)] == ["redis-server"]

        own.postgres.stop()
        with pytest.raises(Problem, match=r"(?s)refused.*DATABASE_URL"), running():
            pass


def test_a_recorded_pid_that_now_belongs_to_another_process_is_not_ours(tmp_path):
    (tmp_path / "home").mkdir()
    record = tmp_path / "home" / "server.pid"
    process = PidFile(record).spawn(["sleep", "60"], log=tmp_path / "log")
    try:
        assert PidFile(record).find() == process
        shutil.copy(record, tmp_path / "copy.pid")
        assert PidFile(tmp_path / "copy.pid").find() is None
        record.write_text(record.read_text().replace(str(process.pid), str(os.getpid()), 1))
        assert PidFile(record).find() is None
    finally:
        process.kill()


def test_without_servers_the_message_says_how_to_get_them(home):
    with pytest.raises(Problem, match="stocksync run"):
        database_url()


@pytest.mark.parametrize(
    "url", ["mysql://u:secret@h/d", "localhost:5432", "postgres://u:sec/ret@h/d"]
)
def test_a_wrong_url_is_named_but_not_shown(home, monkeypatch, url):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(ConfigError, match="DATABASE_URL is not a URL") as raised:
        database_url()
    assert "sec" not in str(raised.value)
