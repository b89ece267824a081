"""Processes that outlive the command that started them, and that any command can find again."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class PidFile:
    """Names one process, and never another that has since been given its pid."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self) -> psutil.Process | None:
        try:
            record = self._path.read_text()
            process = psutil.Process(int(record.partition(" ")[0]))
            return process if record == self._describe(process) and is_alive(process) else None
        except (FileNotFoundError, ValueError, psutil.Error):
            return None

    def spawn(self, command: Sequence[str | Path], *, log: Path, **options: Any) -> psutil.Process:
        """Start a command in a session of its own, beyond the reach of Ctrl-C, and record it."""
        with log.open("a") as output:
            child = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, **options},
            )
        process = psutil.Process(child.pid)
        self._path.write_text(self._describe(process))
        threading.Thread(target=child.wait, daemon=True).start()  # Or it would end as a zombie.
        return process

    def _describe(self, process: psutil.Process) -> str:
        # Counted from boot, the start time stays the same when the clock is set.
        started = process.create_time() - psutil.boot_time()
        boot = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else ""
        # A copy of a home must not claim the processes of the original.
        folder = self._path.parent.stat().st_ino
        return f"{process.pid} {started:.2f} {boot} {folder}"


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def send(processes: Iterable[psutil.Process], sent: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(sent)


def stop(process: psutil.Process, asked_by: signal.Signals, *, seconds: float) -> None:
    """Ask a process to end, and kill what is left of it and its children after that long."""
    processes = family(process)
    send([process], asked_by)
    send(processes, signal.SIGCONT)  # A frozen process acts on no other signal.
    wait_for(lambda: not is_alive(process), seconds=seconds)
    kill([*processes, *family(process)])


def kill(processes: Sequence[psutil.Process]) -> None:
    send(processes, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, processes)), seconds=10)


def wait_for(condition: Callable[[], object], *, seconds: float) -> None:
    give_up_at = time.monotonic() + seconds
    while not condition() and time.monotonic() < give_up_at:
        time.sleep(0.005)


def is_root() -> bool:
    return os.geteuid() == 0
