"""The whole service on one machine: the servers, and the programs under one supervisor."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import psutil

from app.errors import Problem
from app.local import files, processes, signals, supervisor
from app.local.server import Server, why_taken
from app.local.servers import Servers
from app.redaction import redact
from app.settings.home import database_url, home, redis_url

if TYPE_CHECKING:
    from app.settings.model import Settings

_FROZEN_FOR_SECONDS = 15
_WORKER = "celery -A app worker -n {name}@%%h --without-mingle --without-gossip"
_SYNCING = {
    "beat": "app.local.beat",
    "worker1": _WORKER.format(name="worker1"),
    "worker2": _WORKER.format(name="worker2"),
}


class Service:
    """A running service. It mends itself from a thread, whatever its caller is doing."""

    def __init__(self, servers: Servers, servers_lock: IO[str]) -> None:
        self.addresses: dict[str, str] = {}
        """The URLs of `web` and `flower`, for those of them that run."""
        self._servers = servers.needed()
        self._servers_lock = servers_lock
        self._commands = dict(_SYNCING)
        self._started_at = time.time()
        self._programs: dict[str, int] = {}
        self._watchdog_awake_at = time.monotonic()
        self._said: set[str] = set()
        self._stopping = threading.Event()

    def wait(self) -> None:
        """Block until Ctrl-C or SIGTERM."""
        signals.wait()

    def check(self) -> None:
        """Raise if a program that syncing needs cannot start. Any other is only reported."""
        for name in supervisor.failing(since=self._started_at):
            if name in _SYNCING:
                raise Problem(_cannot_start(name))

    def _add_onlookers(self, settings: "Settings") -> None:
        self._commands["watchdog"] = "app watch"
        for name, title, command, (host, port) in (
            ("web", "The page", "app web", settings.web.listen),
            ("flower", "Flower", "app.local.flower", settings.flower.listen),
        ):
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            if reason := why_taken(host, port):
                _say(
                    f"{title} is off: it cannot listen on {address} ({reason}). Syncing goes on. "
                    f"Set another `listen` under [{name}] and start again."
                )
            else:
                self._commands[name] = command
                self.addresses[name] = f"http://{address}/"
        if {"web", "flower"} <= self._commands.keys():
            del self._commands["flower"]
            self._commands["web"] += " --flower"

    @contextmanager
    def _kept_up(self) -> Iterator[None]:
        keeper = threading.Thread(target=self._keep, daemon=True)
        try:
            supervisor.start(self._commands, servers_lock=self._servers_lock)
            keeper.start()
            yield
        finally:
            with signals.uninterrupted():
                self._stopping.set()
                if keeper.is_alive():
                    keeper.join()
                supervisor.stop()

    def _keep(self) -> None:
        chores: list[Callable[[], None]] = [self._tend_programs, self._tend_watchdog]
        chores += [partial(_tend, server) for server in self._servers]
        while not self._stopping.wait(1):
            for chore in chores:
                try:
                    chore()
                except Exception as error:  # A full disk, say: it may pass, so the keeper stays.
                    self._say_once(str(error))

    def _tend_programs(self) -> None:
        if not processes.supervisor_pid_file().find():
            _say("The supervisor has died; starting all programs afresh.")
            supervisor.stop()
            supervisor.start(self._commands, servers_lock=self._servers_lock)
        # Listing them means going through every process of the machine, so it is done only on need.
        if sum(map(psutil.pid_exists, self._programs.values())) == len(self._commands):
            return
        if self._programs != (programs := processes.programs()):
            self._programs = programs
            processes.kill_orphans()
        for name in supervisor.failing(since=self._started_at):
            self._say_once(_cannot_start(name))

    def _tend_watchdog(self) -> None:
        """The probe would see to it, but not where the workers have frozen with it."""
        pid, now = self._programs.get("watchdog"), time.monotonic()
        with suppress(psutil.NoSuchProcess):
            if not pid or psutil.Process(pid).status() != psutil.STATUS_STOPPED:
                self._watchdog_awake_at = now
            elif now - self._watchdog_awake_at > _FROZEN_FOR_SECONDS:
                processes.kill("watchdog")

    def _say_once(self, trouble: str) -> None:
        if (headline := trouble.partition("\n")[0]) not in self._said:
            self._said.add(headline)
            _say(trouble)


@contextmanager
def service(settings: "Settings", *, once: bool = False) -> Iterator[Service]:
    """Run the service for the block; with `once`, only the programs that sync."""
    servers = Servers(home())
    busy = f"stocksync is already running in {home()}. To have it sync now, run: stocksync sync"
    with sole_use(servers, busy=busy) as servers_lock:
        for server in servers.needed():
            server.start()
        _migrate()
        running_service = Service(servers, servers_lock)
        if not once:
            running_service._add_onlookers(settings)
        with running_service._kept_up():
            yield running_service


@contextmanager
def sole_use(servers: Servers, *, busy: str) -> Iterator[IO[str]]:
    """Hold the home's run lock, with no program left from a killed `run`. Else raise `busy`."""
    files.prepare(servers.home)
    # The short wait outlasts a glance from `is_running`.
    with files.locked(_run_lock(), seconds=0.5, busy=busy), servers.in_use() as servers_lock:
        supervisor.stop()
        yield servers_lock


def is_running() -> bool:
    """Whether a `run` holds this home."""
    try:
        with _run_lock().open() as lock:
            return not files.try_lock(lock, shared=True)
    except FileNotFoundError:
        return False


def _run_lock() -> Path:
    return processes.folder() / "run.lock"


def _migrate() -> None:
    """In a process of its own, so that `run` does not carry SQLAlchemy and Alembic for years."""
    database_url(), redis_url()  # A wrong one is the user's to mend, before anything starts.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "app", "migrate"],
        env=supervisor.environment(),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Problem(done.stderr.strip())
    sys.stderr.write(done.stderr)


def _cannot_start(name: str) -> str:
    return f"{name} cannot start. {files.end_of(files.log_file(home(), name))}"


def _tend(server: Server) -> None:
    server.trim_log()
    if not server.pid:
        url = server.url
        server.start()
        _say(f"The embedded {server.title} had stopped, and has been started again.")
        if server.url != url:  # Its port was taken meanwhile.
            processes.kill_all()


def _say(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        print(redact(text), file=sys.stderr)
