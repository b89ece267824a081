"""Runs the service in a temporary home, where nothing of the user's can reach it."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app.local import signals
from app.local.demo.shop import Shop
from app.local.service import Service, service
from app.sandbox import Sandbox
from app.settings.loading import load
from app.settings.writing import as_toml

SYNC_SECONDS = 2
SILENCE_SECONDS = 10

_USERS_OWN = ("DATABASE_URL", "REDIS_URL", "SENTRY_", "STOCKSYNC_", "CELERY_", "FLOWER_")
_SHORTENED = {
    "sync": {"interval": f"{SYNC_SECONDS}s"},
    "timers": {"probe": "2s", "lock": "4s"},
    "health": {
        "silence": f"{SILENCE_SECONDS}s",
        "missed_syncs": 15,
        "clear_after": "3s",
        "sample_every": "2s",
    },
}


@contextmanager
def staged(sandbox: Sandbox, shop: Shop) -> Iterator[Service]:
    """Changes this process's environment for good. Leaves no process and no folder."""
    with signals.unwinding(), _temporary_folder() as folder:
        for name in [name for name in os.environ if name.startswith(_USERS_OWN)]:
            del os.environ[name]
        config = folder / "stocksync.toml"
        os.environ["STOCKSYNC_CONFIG"] = str(config)
        os.environ["TMPDIR"] = str(folder)  # A worker that is killed leaves its own there.
        os.environ["no_proxy"] = "127.0.0.1"
        web, flower = ({"listen": f"127.0.0.1:{port}"} for port in _free_ports(2))
        alerts = {"dead_man_url": sandbox.dead_man.url, "digest_at": False}
        alerts["telegram"] = sandbox.telegram.config()
        tables = shop.tables() | _SHORTENED | {"alerts": alerts, "web": web, "flower": flower}
        config.write_text(as_toml(tables))
        with service(load()) as running:
            yield running


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    folder = tempfile.mkdtemp(prefix="stocksync-demo-")
    try:
        yield Path(folder)
    finally:
        with signals.uninterrupted():
            shutil.rmtree(folder)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
