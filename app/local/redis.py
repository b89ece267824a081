"""The embedded Redis. It keeps nothing on disk: PostgreSQL is the record."""

import socket
from tempfile import TemporaryFile

import psutil

from app.local.daemons import is_alive
from app.local.installation import executable
from app.local.server import LOOPBACK, Server, unprivileged

_CONFIG = """
bind {host}
port {port}
requirepass {password}
save ""
appendonly no
maxmemory-policy noeviction
databases 64
hz 50
"""


class Redis(Server):
    name = "redis"
    title = "Redis"
    _url_form = "redis://:{password}@{host}:{port}/0"

    def _prepare(self, password: str, *, is_new: bool) -> None:
        """Redis is given its password at every start."""

    def _spawn(self, port: int, password: str) -> psutil.Process:
        # On standard input, the password is neither on a command line nor in a file of its user's.
        with TemporaryFile("w+") as config:
            config.write(_CONFIG.format(host=LOOPBACK, port=port, password=password))
            config.seek(0)
            return self._pid_file.spawn(
                [executable("redis-server"), "-"],
                log=self.log,
                stdin=config,
                cwd=executable("redis-server").parent,
                **unprivileged(),
            )

    def _is_ready(self, process: psutil.Process, port: int) -> bool:
        try:
            socket.create_connection((LOOPBACK, port), timeout=1).close()
        except OSError:
            return False
        return is_alive(process)
