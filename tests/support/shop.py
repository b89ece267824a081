"""A seller's installation against the sandbox: its config, its commands and its processes."""

import subprocess
import sys
from contextlib import suppress

import tomli_w

from app.db import jobs
from app.db.engine import transaction
from app.db.jobs import Job
from app.jobs import push, singleton, sweep
from app.jobs.work import WORK
from app.ledger import access, claims
from app.net.failures import TryAgain
from app.net.gates import GaveUp
from app.settings.loading import load
from app.stock import configuration
from tests.support.machine import free_port
from tests.support.processes import Process
from tests.support.waiting import wait_until


class Shop:
    """Edit `config` and call `save`; `connect` and `configure` do both."""

    def __init__(self, folder, sandbox):
        self.folder = folder
        self.sandbox = sandbox
        self.wms = sandbox.wms
        self.processes = []
        self.config = {
            "sources": {"wms": {"kind": "http", "url": sandbox.wms.url}},
            "channels": {},
            "timers": {"retry": "20ms"},
            "web": {"listen": f"127.0.0.1:{free_port()}"},
            "flower": {"listen": f"127.0.0.1:{free_port()}"},
        }

    # The config.

    def connect(self, name, account, *, source="wms", rules=None, **options):
        """Add an account as a channel. `rules` go into each of its warehouses."""
        warehouses = [{"id": id, "source": source, **(rules or {})} for id in account.warehouses]
        self.config["channels"][name] = {
            **account.config(),
            "read_back_lag": "0s",
            "warehouses": warehouses,
            **options,
        }
        self.save()
        return account

    def add(self, name, account, **options):
        """As `connect`, but on the product's own defaults."""
        self.connect(name, account, **options)
        del self.config["channels"][name]["read_back_lag"]
        self.save()
        return account

    def configure(self, **tables):
        """Merge into the config, as in `configure(timers={"lease": "3s"})`."""
        _merge(self.config, tables)
        self.save()

    def save(self):
        draft = self.folder / "stocksync.toml.new"
        draft.write_text(tomli_w.dumps(self.config))
        self.path = draft.replace(self.folder / "stocksync.toml")
        self._settings = None

    @property
    def settings(self):
        self._settings = self._settings or load(self.path)
        return self._settings

    def stock_up(self, stock, *accounts):
        """Put goods into the WMS and list them on the accounts."""
        self.wms.update(stock)
        for account in accounts:
            account.list_offers(key if isinstance(key, str) else key[0] for key in stock)

    # The real jobs, one at a time in this process, for tests of what they decide.

    def run_job(self, kind, name, *, tick=True):
        configuration.apply(self.settings)
        with suppress(TryAgain, GaveUp):
            singleton.run(self.settings, Job(kind, name), WORK[kind], tick=tick)

    def sync(self):
        for name in self.settings.sources:
            self.run_job("sync", name)

    def poll(self):
        for name, channel in self.settings.channels.items():
            if channel.orders:
                self.run_job("orders", name)

    def read_catalogues(self):
        for name in self.settings.channels:
            self.run_job("catalogue", name)

    def read_back(self):
        for name in self.settings.channels:
            self.run_job("read_back", name)

    def push(self, channel="ozon"):
        """One subtask."""
        with suppress(TryAgain, GaveUp):
            return push.push(self.settings, channel)
        return 0

    def sweep(self):
        sweep.sweep(self.settings)

    def drain(self):
        """Do all that is due now: jobs, then writes. It does not wait for cooldowns or gates."""
        configuration.apply(self.settings)
        for _ in range(1000):
            with transaction() as db:
                due = jobs.due(db)
            for job in due:
                self.run_job(*job, tick=False)
            if not due and not [self.push(name) for name in self._channels_with_work()]:
                return
        raise AssertionError("The work does not come to an end")

    def cycle(self):
        """What one tick of beat leads to."""
        self.poll()
        self.sync()
        self.drain()

    def _channels_with_work(self):
        with transaction() as db:
            closed = db.column(
                "SELECT owner FROM gates WHERE lane = 'write' AND blocked_until > now()"
            )
            return [
                name
                for name in self.settings.channels
                if name not in closed and claims.count_due(db, access.current(db, name), up_to=1)
            ]

    # Real processes.

    def cli(self, *arguments, timeout=120, input=""):
        """Run a command to its end. `.output` is all that it printed."""
        done = subprocess.run(
            [sys.executable, "-m", "app", *map(str, arguments)],
            capture_output=True,
            text=True,
            input=input,
            cwd=self.folder,
            timeout=timeout,
        )
        done.output = done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, name, *arguments, env=None):
        """Start `python -m ARGUMENTS`. It is killed when the test ends."""
        self.processes.append(Process(*arguments, log=self.folder / f"{name}.log", env=env))
        return self.processes[-1]

    def start_workers(self, *names, env=None):
        """Returns them once each has run a task."""
        options = ("--without-mingle", "--without-gossip")
        workers = [
            self.start(n, "celery", "-A", "app", "worker", "-n", f"{n}@test", *options, env=env)
            for n in names
        ]
        for worker in workers:
            wait_until(lambda worker=worker: self._has_worked(worker), what="a worker", timeout=90)
        return workers

    def start_worker(self, name="worker1", env=None):
        return self.start_workers(name, env=env)[0]

    def start_beat(self):
        return self.start("beat", "celery", "-A", "app", "beat")

    def _has_worked(self, worker):
        assert worker.popen.poll() is None, worker.log
        sql = "SELECT worked_at FROM heartbeats WHERE pid = :pid"
        return self.value(sql, pid=worker.pid)

    def close(self):
        for process in self.processes:
            process.kill()
            print(f"--- {process.log_path.name} ---\n{process.log[-4000:]}")

    # The record.

    def rows(self, sql, **parameters):
        with transaction() as db:
            return db.all(sql, **parameters)

    def value(self, sql, **parameters):
        with transaction() as db:
            return db.value(sql, **parameters)

    def listing(self, item, channel="ozon"):
        (row,) = self.rows(
            """
            SELECT listings.* FROM listings JOIN offers USING (channel, offer)
            WHERE channel = :channel AND item = :item
            """,
            channel=channel,
            item=item,
        )
        return row


def _merge(table, changes):
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _merge(table[key], value)
        else:
            table[key] = value


def skus(count, quantity=5):
    return {f"SKU-{number:06}": quantity for number in range(count)}
