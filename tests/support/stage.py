"""A real `stocksync run` whose PostgreSQL and Redis stand behind proxies, ready to be broken."""

import os
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import psutil

from app.db import connections
from app.db.engine import transaction
from app.local import processes
from app.local.servers import embedded
from app.sandbox import Sandbox
from tests.support.machine import end_everything_in
from tests.support.proxy import Proxy
from tests.support.shop import Shop
from tests.support.waiting import wait_until

PROGRAMS = ("beat", "worker1", "worker2", "watchdog")
_SABOTAGE = Path(__file__).with_name("sabotage")


class Message(NamedTuple):
    at: float
    text: str


class Stage(Shop):
    """On default settings, but for what is configured before `run`."""

    def __init__(self, folder, sandbox, servers, patience):
        super().__init__(folder, sandbox)
        self.home = folder / "home"
        self.servers = servers
        self.redis_link = Proxy(servers.redis_url)
        self.postgres_link = Proxy(servers.database_url)
        self.patience = patience
        self.accounts = {}
        self.telegram = sandbox.telegram
        self.messages = []
        self.telegram.on_message = lambda text: self.messages.append(Message(time.time(), text))
        del self.config["timers"]
        self.config["alerts"] = {
            "telegram": self.telegram.config(),
            "dead_man_url": sandbox.dead_man.url,
            "digest_at": False,
        }

    def add(self, name, account, **options):
        self.accounts[name] = super().add(name, account, **options)
        return account

    def run(self):
        self.service = self.start("run", "app", "run")

    def wait(self, condition, what):
        return wait_until(condition, what=what, timeout=self.patience)

    def program(self, name, since=0):
        """Its process, once that has done work."""

        def at_work():
            pid = processes.programs().get(name)
            sql = "SELECT pid FROM heartbeats WHERE pid = :pid AND worked_at > to_timestamp(:since)"
            return pid and self.value(sql, pid=pid, since=since)

        return psutil.Process(self.wait(at_work, f"{name} to be at work"))

    def await_programs(self):
        """Until each has done work anew."""
        now = time.time()
        for name in PROGRAMS:
            self.program(name, since=now)

    def rows(self, sql, **parameters):
        with transaction(url=self.servers.database_url) as db:
            return db.all(sql, **parameters)

    def value(self, sql, **parameters):
        with transaction(url=self.servers.database_url) as db:
            return db.value(sql, **parameters)

    def logs(self, characters=3000):
        files = [*self.folder.glob("*.log"), *sorted(self.home.glob("logs/*.log"))]
        return "\n".join(f"--- {f.name} ---\n{f.read_text()[-characters:]}" for f in files)

    def close(self):
        for process in self.processes:
            process.kill()
        end_everything_in(self.home)
        end_everything_in(self.home)  # Whatever was being forked meanwhile.


@contextmanager
def stage(folder, *, patience):
    """`patience` is the seconds that any one wait may take."""
    with ExitStack() as stack:
        servers = stack.enter_context(embedded(folder / "servers"))
        made = Stage(folder, stack.enter_context(Sandbox()), servers, patience)
        paths = [str(_SABOTAGE), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {
            "DATABASE_URL": stack.enter_context(made.postgres_link).url,
            "REDIS_URL": stack.enter_context(made.redis_link).url,
            "SENTRY_DSN": "",
            "STOCKSYNC_HOME": str(made.home),
            "STOCKSYNC_CONFIG": str(folder / "stocksync.toml"),
            "PYTHONPATH": os.pathsep.join(paths),
        }
        stack.enter_context(mock.patch.dict(os.environ, variables))
        stack.callback(connections.close_idle)
        stack.callback(made.close)
        yield made


@contextmanager
def every(seconds, action):
    """Repeats it in the background for the length of the block."""
    done = threading.Event()

    def repeat():
        while not done.wait(seconds):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
