"""Keeps programs up with supervisord."""

import os
import re
import shlex
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import IO

from app.local import daemons, processes
from app.local.files import LOG_BYTES, log_file, tail
from app.settings.environment import config_path
from app.settings.home import home
from app.settings.private_files import write_private

# A task cut off after this is no loss: its listings stay unknown, and are sent again.
_STOP_SECONDS = 10
_FAILING_EXITS, _FAILING_SECONDS = 3, 60
_EXIT = re.compile(r"(?P<time>[\d-]+ [\d:,]+) \w+ exited: (?P<name>\w+) \(exit status")

# Paths are relative or come from the environment, so that no character in one needs escaping.
# As one group, the programs are stopped side by side.
_CONFIG = f"""\
[supervisord]
nodaemon = true
silent = true
nocleanup = true
{"user = root" if daemons.is_root() else ""}
pidfile = supervisord.own-pid
logfile = ../logs/supervisor.log
logfile_maxbytes = {LOG_BYTES}
logfile_backups = 1

[group:stocksync]
programs = {{names}}
"""
# Only the program itself is asked to stop, so that a worker's children finish their tasks.
_PROGRAM = f"""
[program:{{name}}]
command = %(ENV_STOCKSYNC_PYTHON)s -P -m {{command}}
autorestart = true
startsecs = 2
startretries = 1000000
stopwaitsecs = {_STOP_SECONDS}
stopasgroup = false
killasgroup = true
redirect_stderr = true
stdout_logfile = ../logs/{{name}}.log
stdout_logfile_maxbytes = {LOG_BYTES}
stdout_logfile_backups = 2
"""


def environment() -> dict[str, str]:
    """What a program needs to find the same config and home from another folder."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SUPERVISOR_")}
    return inherited | {
        "STOCKSYNC_CONFIG": str(config_path()),
        "STOCKSYNC_HOME": str(home()),
        "STOCKSYNC_SUPERVISED": "1",
        "STOCKSYNC_PYTHON": shlex.quote(sys.executable),
        "TMPDIR": inherited.get("TMPDIR") or str(_scratch()),
        "PYTHONUNBUFFERED": "1",
        "MALLOC_ARENA_MAX": "2",  # Otherwise each thread keeps memory of its own.
        "MALLOC_MMAP_THRESHOLD_": "262144",  # Otherwise what a large read took is never given back.
    }


def start(commands: Mapping[str, str], *, servers_lock: IO[str]) -> None:
    """Keep up `python -m COMMAND` under each name.

    The supervisor shares the lock that keeps the servers up, so syncing outlives a killed `run`.
    """
    config = processes.folder() / "supervisord.conf"
    sections = [_PROGRAM.format(name=name, command=command) for name, command in commands.items()]
    write_private(config, "".join([_CONFIG.format(names=",".join(commands)), *sections]))
    processes.supervisor_pid_file().spawn(
        [sys.executable, "-P", "-m", "supervisor.supervisord", "-c", config],
        log=log_file(home(), "supervisor"),
        cwd=processes.folder(),
        env=environment(),
        pass_fds=[servers_lock.fileno()],
    )


def stop() -> None:
    """Leave no program of this home, whichever `run` started it and whatever state it is in."""
    if supervisor := processes.supervisor_pid_file().find():
        daemons.stop(supervisor, signal.SIGTERM, seconds=_STOP_SECONDS + 3)
    processes.kill_all()
    shutil.rmtree(_scratch(), ignore_errors=True)
    _scratch().mkdir(exist_ok=True)


def _scratch() -> Path:
    """Where what a killed program leaves behind is found again."""
    return processes.folder() / "tmp"


def failing(*, since: float) -> list[str]:
    """The programs that keep ending of their own accord, as one does that cannot start."""
    since = max(since, time.time() - _FAILING_SECONDS)
    exits = Counter(
        found["name"]
        for line in tail(log_file(home(), "supervisor"))
        if (found := _EXIT.match(line))
        and datetime.fromisoformat(found["time"]).timestamp() >= since
    )
    return [name for name, count in exits.items() if count >= _FAILING_EXITS]
