"""The embedded PostgreSQL."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from app.local.daemons import is_alive, is_root
from app.local.installation import POSTGRES_MAJOR, executable
from app.local.server import LOOPBACK, Server, unprivileged

USER = DATABASE = "stocksync"
_LOCK = "postmaster.pid"

# For a small machine with an SSD. `fsync` and `synchronous_commit` keep their safe defaults.
_TUNING = {
    "max_connections": "200",
    "shared_buffers": "64MB",
    "work_mem": "16MB",
    "default_statistics_target": "10",  # The default samples ten times as many rows, in memory.
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_logical_replication_workers": "0",
    "io_method": "sync",  # The default keeps three more processes.
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",
}


class Postgres(Server):
    name = "postgres"
    title = "PostgreSQL"
    _url_form = f"postgresql+psycopg2://{USER}:{{password}}@{{host}}:{{port}}/{DATABASE}"

    @property
    def data(self) -> Path:
        return self.home / f"postgres-{POSTGRES_MAJOR}"

    def _prepare(self, password: str, *, is_new: bool) -> None:
        self._clear_stale_lock()
        set_password = f"ALTER ROLE {USER} PASSWORD '{password}'"
        if not self.data.exists():
            self._create(f"CREATE DATABASE {DATABASE}", set_password)
        elif is_new:
            self._execute(self.data, set_password)

    def _spawn(self, port: int, password: str) -> psutil.Process:
        options = {"listen_addresses": LOOPBACK, "port": port, "unix_socket_directories": ""}
        flags = [f"--{name}={value}" for name, value in (options | _TUNING).items()]
        return self._pid_file.spawn(
            [executable("postgres"), "-D", _as_seen_from_inside(self.data), *flags],
            log=self.log,
            cwd=self.data,
            **unprivileged(),
        )

    def _is_ready(self, process: psutil.Process, port: int) -> bool:
        lines = self._lock_lines()
        return lines[:1] == [str(process.pid)] and lines[-1].strip() == "ready"

    def _lock_lines(self) -> list[str]:
        try:
            return (self.data / _LOCK).read_text().splitlines()
        except FileNotFoundError:
            return []

    def _clear_stale_lock(self) -> None:
        """After a power cut, PostgreSQL would defer to whatever process now has its old pid."""
        with suppress(IndexError, ValueError, psutil.Error):
            holder = psutil.Process(int(self._lock_lines()[0]))
            if is_alive(holder) and holder.name() == "postgres":
                return
        (self.data / _LOCK).unlink(missing_ok=True)

    def _create(self, *statements: str) -> None:
        """Make the data folder whole under another name, so that no half of one is ever used."""
        draft = self.data.with_name(f"{self.data.name}.new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        owner = unprivileged()
        os.chown(draft, owner.get("user", -1), owner.get("group", -1))
        self._run(
            draft,
            "initdb",
            f"--username={USER}",
            "--auth-local=reject",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            # Unlike "C", this one knows the case of Cyrillic letters.
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            "--no-instructions",
        )
        self._execute(draft, *statements)
        draft.rename(self.data)

    def _execute(self, data: Path, *statements: str) -> None:
        """Run SQL while the server is down, which needs no password."""
        flags = ["--single", "--exit_on_error=on", "--log_min_error_statement=panic"]
        self._run(data, "postgres", *flags, "postgres", script="\n".join([*statements, ""]))

    def _run(self, data: Path, program: str, *arguments: str, script: str = "") -> None:
        options = unprivileged()
        options["env"]["PGDATA"] = _as_seen_from_inside(data)
        with self.log.open("a") as log:
            done = subprocess.run(
                [executable(program), *arguments],
                input=script.encode(),
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd=data,
                **options,
            )
        if done.returncode:
            raise self._failure("could not be set up")


def _as_seen_from_inside(data: Path) -> str:
    """The data folder's path, for a server that is started in it.

    Under root the server runs as `nobody`, who may not pass through a private folder above its
    data. This link leads straight there, so no folder has to be opened up to other users.
    """
    return "/proc/self/cwd" if is_root() else str(data)
