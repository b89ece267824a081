"""What the embedded PostgreSQL and Redis share: an address, a process and a log."""

import pwd
import random
import secrets
import shutil
import signal
import socket
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import psutil

from app.errors import Problem
from app.local import daemons
from app.local.files import LOG_BYTES, end_of, locked, log_file
from app.redaction import protect
from app.settings.home import url_file
from app.settings.private_files import write_private

LOOPBACK = "127.0.0.1"
# Below the ports that the system hands out itself, so that no outgoing connection takes a
# server's port while it restarts.
_PORTS = range(15000, 32000)
_START_SECONDS = 300  # Recovery after a crash takes as long as the disk needs.
_STOP_SECONDS = 30


class Server(ABC):
    """One embedded server of a home. Any process may start, find or stop it."""

    name: ClassVar[str]
    title: ClassVar[str]
    _url_form: ClassVar[str]

    def __init__(self, home: Path) -> None:
        self.home = home
        self.log = log_file(home, self.name)
        self._url_file = url_file(home, self.name)
        self._pid_file = daemons.PidFile(home / "run" / f"{self.name}.pid")
        self._lock = home / "run" / f"{self.name}.lock"

    @property
    def url(self) -> str:
        return self._url_file.read_text()

    @property
    def pid(self) -> int | None:
        """None while the server is not running."""
        process = self._pid_file.find()
        return process.pid if process else None

    def start(self) -> None:
        """Return once the server takes connections. One that is running is left alone."""
        with locked(self._lock):
            if self.pid:
                return
            try:
                self.trim_log()
                port, password = self._settle_address()
                process = self._spawn(port, password)
            except OSError as error:
                raise Problem(f"The embedded {self.title} cannot be started: {error}") from None
            daemons.wait_for(
                lambda: self._is_ready(process, port) or not daemons.is_alive(process),
                seconds=_START_SECONDS,
            )
            if not self._is_ready(process, port):
                raise self._failure("did not start")

    def stop(self) -> None:
        with locked(self._lock):
            if process := self._pid_file.find():
                daemons.stop(process, signal.SIGINT, seconds=_STOP_SECONDS)

    def trim_log(self) -> None:
        """Keep the log bounded. The server holds it open, so it is copied and emptied."""
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            shutil.copyfile(self.log, f"{self.log}.1")
            self.log.write_text("")

    @abstractmethod
    def _spawn(self, port: int, password: str) -> psutil.Process: ...

    @abstractmethod
    def _is_ready(self, process: psutil.Process, port: int) -> bool: ...

    @abstractmethod
    def _prepare(self, password: str, *, is_new: bool) -> None:
        """Get ready to be spawned with this password, which is recorded only afterwards."""

    def _settle_address(self) -> tuple[int, str]:
        """The recorded port and password. A port that somebody else has taken is given up."""
        known = urlsplit(self.url if self._url_file.exists() else "")
        port, password = known.port, known.password or secrets.token_hex(24)
        protect(password)
        self._prepare(password, is_new=password != known.password)
        while not port or why_taken(LOOPBACK, port):
            port = random.SystemRandom().choice(_PORTS)
        if port != known.port:
            url = self._url_form.format(password=password, host=LOOPBACK, port=port)
            write_private(self._url_file, url)
        return port, password

    def _failure(self, what: str) -> Problem:
        return Problem(f"The embedded {self.title} {what}. {end_of(self.log)}")


def why_taken(host: str, port: int) -> str | None:
    """Why nothing can listen at this address, if that is so."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        return error.strerror
    return None


def unprivileged() -> dict[str, Any]:
    """Options for `subprocess` that keep root's rights and our secrets from a server."""
    # A locale that is named but not installed stops both servers.
    options: dict[str, Any] = {"env": {"LC_ALL": "C", "TZ": "UTC"}}
    if daemons.is_root():
        nobody = pwd.getpwnam("nobody")
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return options
