"""A real `stocksync run`, with its own servers, against a sandbox in this process."""

import os
import random
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import requests

from app.db import connections
from app.errors import Problem
from app.local import processes
from app.sandbox import Sandbox
from tests.support.machine import end_everything_in, processes_in
from tests.support.shop import Shop
from tests.support.waiting import wait_until

HOOK_TOKEN = "benchmark-hook-token"
MARKETPLACES = ("ozon", "wildberries", "yandex_market")


def goods(count: int, seed: int) -> dict[str, int]:
    """SKUs in no order, as real ones are, each in stock."""
    chance = random.Random(seed)
    numbers = chance.sample(range(10**9), count)
    return {f"{chance.choice(('MUG', 'TEE', 'BOX'))}-{n}": chance.randint(1, 60) for n in numbers}


def changes(stock: Mapping[Any, int], share: float, chance: random.Random) -> dict[Any, int]:
    chosen = chance.sample(list(stock), max(int(len(stock) * share), 1))
    return {key: stock[key] % 60 + 1 for key in chosen}


until = partial(wait_until, what="the benchmark's condition", timeout=3600, every=0.002)


class Rig(Shop):
    def __init__(self, folder: Path, sandbox: Sandbox) -> None:
        super().__init__(folder, sandbox)
        self.home = folder / "home"
        del self.config["timers"]
        self.config["web"]["hook_token"] = HOOK_TOKEN
        self.url = f"http://{self.config['web']['listen']}"
        self._http = requests.Session()

    def run(self) -> None:
        """Returns once every program is up, and the channels have been read."""
        self.service = self.start("run", "app", "run")
        until(self._is_warm, every=0.25)

    def hook(self) -> None:
        headers = {"Authorization": f"Bearer {HOOK_TOKEN}"}
        self._http.post(f"{self.url}/hooks/sync", headers=headers).raise_for_status()

    def cycle_seconds(self, account: Any, writes: int) -> float:
        """From the hook until the sync has ended and the last of its writes is recorded."""
        seen, reads, accepted = len(account.log), self.wms.reads, self._accepted()
        started_at = time.time()
        self.hook()
        # The sandbox is watched first, since asking PostgreSQL costs CPU that the service needs.
        until(lambda: self.wms.reads > reads)
        while writes > sum(len(write.items) for write in account.log[seen:]):
            time.sleep(0.002 if writes < 10_000 else 0.02)
        until(lambda: self._synced_since(started_at) and self._accepted() >= accepted + writes)
        return time.time() - started_at

    def programs(self, *, servers: bool = False) -> list[psutil.Process]:
        """`run` itself and all that it keeps up, with or without PostgreSQL and Redis."""
        found = {psutil.Process(self.service.pid), *processes_in(self.home)}
        named = []
        for process in found:
            with suppress(psutil.Error):
                if servers or not process.name().startswith(("postgres", "redis")):
                    named.append(process)
        return named

    def _accepted(self) -> int:
        return self.value("SELECT coalesce(sum(accepted), 0) FROM writes")

    def _synced_since(self, moment: float) -> bool:
        return self.value(
            """
            SELECT bool_and(succeeded_at >= to_timestamp(:moment) AND finished_at > started_at)
            FROM jobs WHERE kind = 'sync'
            """,
            moment=moment,
        )

    def _is_warm(self) -> bool:
        assert self.service.popen.poll() is None, self.service.log
        assert "level=error" not in self._logs(), self._logs()
        if "web" not in processes.programs():
            return False
        try:
            self._http.get(f"{self.url}/healthz")
            self._http.get(f"http://{self.config['flower']['listen']}/healthcheck")
            return self.value(
                """
                SELECT (SELECT count(worked_at) FROM heartbeats WHERE role = 'worker') >= 2
                   AND (SELECT bool_and(succeeded_at IS NOT NULL) FROM jobs)
                   AND NOT EXISTS (SELECT FROM listings WHERE check_at IS NOT NULL AND adopting)
                """
            )
        except (Problem, requests.ConnectionError):
            return False

    def _logs(self) -> str:
        return "".join(log.read_text() for log in self.home.glob("logs/worker*.log"))

    def close(self) -> None:
        for process in reversed(self.processes):
            process.stop()


@contextmanager
def rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="stocksync-") as name, Sandbox() as sandbox:
        made = Rig(Path(name), sandbox)
        for variable in ("DATABASE_URL", "REDIS_URL", "SENTRY_DSN"):
            os.environ.pop(variable, None)
        os.environ["STOCKSYNC_HOME"] = str(made.home)
        os.environ["STOCKSYNC_CONFIG"] = str(made.folder / "stocksync.toml")
        try:
            yield made
        finally:
            connections.close_idle()
            made.close()
            end_everything_in(made.home)


def in_sync(account: Any, stock: Iterable[tuple[str, int]]) -> None:
    """Have the marketplace already show these figures, so that a start costs no writes."""
    for sku, quantity in stock:
        account.set_stock(sku, quantity)
