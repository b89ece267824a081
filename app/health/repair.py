"""Kills what is stuck, for whatever supervises it to start again."""

import logging
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import NoReturn, Protocol

import psutil

from app.db import heartbeats
from app.db.engine import DatabaseDown, Record, transaction
from app.health.roster import Roster
from app.settings.model import Settings

log = logging.getLogger(__name__)

_KILLS_COUNT_FOR_SECONDS = 1800
_FREE_KILLS = 2
_WEIGH_EVERY_SECONDS = 0.5
_REPLACED_SECONDS = 2


class Programs(Protocol):
    """The programs under a supervisor."""

    def programs(self) -> dict[str, int]: ...

    def kill(self, name: str) -> None: ...


def heartbeat_of(roster: Roster, name: str) -> Record:
    """Of the program of that name on this host; None where it has never written one."""
    here = (each for each in roster.heartbeats if each.host == socket.gethostname())
    named = (each for each in here if name in (each.name, each.name.partition("@")[0]))
    return min(named, key=roster.silence, default=None)


def is_stuck(roster: Roster, name: str, process: psutil.Process, patience: timedelta) -> bool:
    """It has been silent for longer than `patience` while the servers answered."""
    age = timedelta(seconds=time.time() - process.create_time())
    heartbeat = heartbeat_of(roster, name)
    if heartbeat and heartbeat.pid == process.pid and heartbeat.worked_at:
        silence = roster.silence(heartbeat)
        if silence < age:  # Or the heartbeat is a predecessor's: containers reuse pids.
            return roster.unexcused(silence) > patience
    return roster.unexcused(age) > max(patience, roster.limits.slow_start)


class Repairer:
    def __init__(self, supervised: Programs, looks_after: Callable[[str], bool]) -> None:
        self._supervised = supervised
        self._looks_after = looks_after
        self._kills: defaultdict[str, list[float]] = defaultdict(list)

    def mend(self, roster: Roster) -> None:
        for name, pid in self._supervised.programs().items():
            with suppress(psutil.NoSuchProcess):
                if self._looks_after(name):
                    self._mend(roster, name, psutil.Process(pid))

    def _mend(self, roster: Roster, name: str, process: psutil.Process) -> None:
        kills = self._kills[name]
        kills[:] = [at for at in kills if at > time.monotonic() - _KILLS_COUNT_FOR_SECONDS]
        # Where killing does not help, it may only be slow: each time it is given twice as long.
        doublings = 0 if _is_frozen(process) else max(len(kills) - _FREE_KILLS + 1, 0)
        if is_stuck(roster, name, process, roster.limits.silence * (1 << doublings)):
            log.warning("%s does no work; killing it, to be started again.", name)
            kills.append(time.monotonic())
            self._supervised.kill(name)


class ChildKeeper:
    """Looks at the workers' children far more often than rounds are made, and needs no server."""

    def __init__(self, supervised: Programs, settings: Callable[[], Settings]) -> None:
        self._supervised = supervised
        self._settings = settings
        self._frozen: set[psutil.Process] = set()

    def keep(self) -> NoReturn:
        """Finding the children is what costs, so it is done once a round, or when one has gone."""
        replaced = False
        while True:
            settings = self._settings()
            usual = settings.timers.probe.total_seconds()
            try:
                self._keep_for(min(usual, _REPLACED_SECONDS) if replaced else usual, settings)
                replaced = False
            except psutil.NoSuchProcess:
                replaced = True
                time.sleep(_WEIGH_EVERY_SECONDS)
            except Exception:
                log.exception("The workers' children could not be looked at")
                time.sleep(usual)

    def _keep_for(self, seconds: float, settings: Settings) -> None:
        children = self._children()
        # A frozen child that is idle never meets a time limit, and swallows the next task.
        before, self._frozen = self._frozen, {each for each in children if _is_frozen(each)}
        for child in before & self._frozen:
            _kill_child(children[child], child, "a child process was frozen")
        most = settings.workers.kill_megabytes
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            time.sleep(_WEIGH_EVERY_SECONDS)
            for child, worker in children.items():
                if child.memory_info().rss > most * 2**20:
                    _kill_child(worker, child, f"a child process grew past {most} MB")

    def _children(self) -> dict[psutil.Process, str]:
        """Those of a frozen worker are left to go with it."""
        workers = {
            name: psutil.Process(pid)
            for name, pid in self._supervised.programs().items()
            if name.startswith("worker")
        }
        return {
            child: name
            for name, worker in workers.items()
            if not _is_frozen(worker)
            for child in worker.children()
        }


def _is_frozen(process: psutil.Process) -> bool:
    return process.status() == psutil.STATUS_STOPPED


def _kill_child(worker: str, child: psutil.Process, reason: str) -> None:
    child.kill()
    log.warning("%s: %s, and was killed.", worker, reason)
    with suppress(DatabaseDown), transaction(5) as db:
        heartbeats.crashed(db, worker, f"{reason}, and was killed")
