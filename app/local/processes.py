"""The programs that `run` keeps up in this home, as the system sees them."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from app.local import daemons
from app.settings.home import home


def folder() -> Path:
    """The programs' working directory. It has no `app` or `tasks` for Celery to stumble on."""
    return home() / "run"


def is_supervised() -> bool:
    """Whether this process is one of the programs, or a child of one."""
    return bool(os.environ.get("STOCKSYNC_SUPERVISED"))


def supervisor_pid_file() -> daemons.PidFile:
    return daemons.PidFile(folder() / "supervisor.pid")


def programs() -> dict[str, int]:
    """The pid of each program that is up, by name. Empty when `run` is not in use."""
    return {name: process.pid for name, process in _programs().items()}


def kill(name: str) -> None:
    """SIGKILL a program with its children, frozen or not. The supervisor starts it again."""
    if process := _programs().get(name):
        daemons.kill(daemons.family(process))


def kill_orphans() -> None:
    """Kill what dead programs have left behind. Each program leads its own process group."""
    orphans = []
    for process in _ours():
        with suppress(ProcessLookupError):
            if not psutil.pid_exists(os.getpgid(process.pid)):
                orphans.append(process)
    daemons.kill(orphans)


def kill_all() -> None:
    daemons.kill(_ours())


def _programs() -> dict[str, psutil.Process]:
    if supervisor := supervisor_pid_file().find():
        with suppress(psutil.NoSuchProcess):
            return {name: child for child in supervisor.children() if (name := _name(child))}
    return {}


def _ours() -> list[psutil.Process]:
    here = str(folder().resolve())
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == here and _name(p)]


def _name(process: psutil.Process) -> str | None:
    """The program that a process is, or descends from. This holds even with the supervisor dead."""
    try:
        variables = process.environ()
    except psutil.Error:
        return None
    return variables.get("SUPERVISOR_PROCESS_NAME") if "STOCKSYNC_SUPERVISED" in variables else None
