"""n8n in queue mode, a main and two workers, on the same kind of servers as stocksync has."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import requests
from sqlalchemy import NullPool, create_engine, make_url, text

from app.local.servers import Servers, embedded
from benchmarks.rig import until
from tests.support.machine import free_port

_OFF = "DIAGNOSTICS VERSION_NOTIFICATIONS TEMPLATES COMMUNITY_PACKAGES LICENSE_AUTO_RENEW"
_OFF += " DYNAMIC_BANNERS AI_GATEWAY"
_SNAPSHOT = """
    CREATE TABLE stock_snapshot (
        warehouse_id bigint, sku text, quantity int, PRIMARY KEY (warehouse_id, sku)
    )
"""


class N8n:
    def __init__(self, installed: Path, folder: Path, servers: Servers) -> None:
        self._folder = folder
        self._database = make_url(servers.database_url).set(drivername="postgresql+psycopg2")
        self._port = free_port()
        self._started: list[psutil.Popen] = []
        database, redis = self._database, make_url(servers.redis_url)
        tools = f"{installed}/env/bin:{installed}/app/node_modules/.bin"
        self._environment = {
            **os.environ,
            **{f"N8N_{feature}_ENABLED": "false" for feature in _OFF.split()},
            "PATH": f"{tools}:{os.environ['PATH']}",
            "N8N_DISABLED_MODULES": "community-packages,mcp-registry,instance-ai,agents,chat-hub",
            "N8N_USER_FOLDER": str(folder),
            "N8N_ENCRYPTION_KEY": "benchmark",
            "N8N_PORT": str(self._port),
            "N8N_LISTEN_ADDRESS": "127.0.0.1",
            "N8N_WORKER_SERVER_ADDRESS": "127.0.0.1",
            "EXECUTIONS_MODE": "queue",
            "DB_TYPE": "postgresdb",
            "DB_POSTGRESDB_HOST": "127.0.0.1",
            "DB_POSTGRESDB_PORT": str(database.port),
            "DB_POSTGRESDB_DATABASE": str(database.database),
            "DB_POSTGRESDB_USER": str(database.username),
            "DB_POSTGRESDB_PASSWORD": str(database.password),
            "QUEUE_BULL_REDIS_HOST": "127.0.0.1",
            "QUEUE_BULL_REDIS_PORT": str(redis.port),
            "QUEUE_BULL_REDIS_PASSWORD": str(redis.password),
        }

    def start(self, workflow: Path) -> None:
        self._sql(_SNAPSHOT)
        url = self._database
        login = {"host": url.host, "port": url.port, "database": url.database}
        login |= {"user": url.username, "password": url.password}
        credentials = self._folder / "credentials.json"
        credentials.write_text(
            json.dumps([{"id": "stockpg", "name": "stockpg", "type": "postgres", "data": login}])
        )
        for command in (
            ["import:credentials", f"--input={credentials}"],
            ["import:workflow", f"--input={workflow}"],
            ["publish:workflow", "--id=diff"],
        ):
            if self._launch(command).wait():
                raise RuntimeError((self._folder / "n8n.log").read_text())
        self._started = [self._launch([role]) for role in ("start", "worker", "worker")]
        until(self._is_published, every=1, timeout=300)

    def cycle_seconds(
        self, wms: Any, account: Any, pause: float = 0, timeout: float = 1800
    ) -> float:
        config = account.config()
        request = {"wms_url": wms.url, "ozon_url": config["base_url"], "pause_s": pause}
        request |= {"client_id": config["client_id"], "api_key": config["api_key"]}
        request |= {"warehouse_id": account.warehouses[0]}
        started_at = time.time()
        requests.post(self._webhook, json=request, timeout=timeout).raise_for_status()
        return time.time() - started_at

    def forget(self) -> None:
        self._sql("TRUNCATE stock_snapshot")

    def programs(self) -> list[psutil.Process]:
        return [each for top in self._started for each in (top, *top.children(recursive=True))]

    def stop(self) -> None:
        for process in self.programs():
            with suppress(psutil.Error):
                process.kill()

    @property
    def _webhook(self) -> str:
        return f"http://127.0.0.1:{self._port}/webhook/diff"

    def _is_published(self) -> bool:
        with suppress(requests.ConnectionError):  # A GET runs nothing, and names the right method.
            return "POST" in requests.get(self._webhook).text
        return False

    def _launch(self, arguments: list[str]) -> psutil.Popen:
        with (self._folder / "n8n.log").open("ab") as log:
            return psutil.Popen(
                ["n8n", *arguments],
                env={**self._environment, "N8N_RUNNERS_BROKER_PORT": str(free_port())},
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def _sql(self, statement: str) -> None:
        with create_engine(self._database, poolclass=NullPool).begin() as connection:
            connection.execute(text(statement))


@contextmanager
def n8n(installed: Path, workflow: Path) -> Iterator[N8n]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="n8n-")))
        peer = N8n(installed, folder, stack.enter_context(embedded(folder / "servers")))
        stack.callback(peer.stop)
        peer.start(workflow)
        yield peer
