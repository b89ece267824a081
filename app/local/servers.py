"""Has PostgreSQL and Redis there for as long as any command needs them.

No process owns the embedded servers. Each command holds a shared lock while it uses them and
starts the ones that are down; whoever can lock alone on the way out is the last, and stops them.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from app.errors import Problem
from app.local import files, processes, signals
from app.local.postgres import Postgres
from app.local.redis import Redis
from app.local.server import Server
from app.settings.environment import environment
from app.settings.home import home

log = logging.getLogger(__name__)


class Servers:
    """The embedded servers of one home."""

    def __init__(self, folder: Path) -> None:
        self.home = folder
        self.postgres = Postgres(folder)
        self.redis = Redis(folder)

    @property
    def database_url(self) -> str:
        return self.postgres.url

    @property
    def redis_url(self) -> str:
        return self.redis.url

    def needed(self) -> list[Server]:
        """Those for which the user has named no server of their own."""
        variables = {"DATABASE_URL": self.postgres, "REDIS_URL": self.redis}
        return [server for variable, server in variables.items() if not environment(variable)]

    @contextmanager
    def in_use(self) -> Iterator[IO[str]]:
        """Keep others from stopping the servers. A process that inherits the lock does so too."""
        files.prepare(self.home)
        users = self.home / "run" / "users.lock"
        with signals.unwinding():
            try:
                with files.locked(users, shared=True) as lock:
                    yield lock
            finally:
                with signals.uninterrupted(), users.open("a") as alone:
                    if files.try_lock(alone):
                        self.redis.stop()
                        self.postgres.stop()


@contextmanager
def running(*, migrate: bool = True) -> Iterator[None]:
    """Have PostgreSQL and Redis available for the block, and the schema current.

    With `migrate=False` nothing is connected to, and a server that will not start is only logged:
    that is for the commands whose job is to report it.
    """
    servers = Servers(home())
    needed = servers.needed()
    with servers.in_use() if needed else nullcontext():
        # Under `run`, starting them is its job: a program is killed along with its children.
        for server in [] if processes.is_supervised() else needed:
            try:
                server.start()
            except Problem as problem:
                if migrate:
                    raise
                log.error("%s", problem)
        if migrate:
            from app.local import schema

            schema.update(servers.postgres if servers.postgres in needed else None)
        yield


@contextmanager
def embedded(folder: Path) -> Iterator[Servers]:
    """Both servers of that home, whatever the environment says, and with no migration."""
    servers = Servers(folder.absolute())
    with servers.in_use():
        servers.postgres.start()
        servers.redis.start()
        yield servers
