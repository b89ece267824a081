"""The health check of one program's container, which has to end a stuck program itself."""

from contextlib import suppress

import psutil

from app.errors import Problem
from app.health import conditions, repair
from app.settings.model import Settings


class Stuck(Problem):
    def __init__(self, name: str, process: psutil.Process) -> None:
        super().__init__(f"{name} did no work, and was killed to be started again.")
        self.process = process


def check(settings: Settings, name: str) -> None:
    """Raises `Stuck` if it is to be killed, and another `Problem` if it is merely not working."""
    survey = conditions.Survey(settings)
    if survey.queues is None:
        raise Problem(survey.found[0].headline)
    with survey.reading() as facts:
        roster = facts.roster
    if not (heartbeat := repair.heartbeat_of(roster, name)):
        raise Problem(f"No program called {name} has started on this host.")
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(heartbeat.pid)
        # A round later than the watchdog notices, so that the alert goes out first.
        patience = settings.health.silence + settings.timers.probe
        if _is_ours(process) and repair.is_stuck(roster, name, process, patience):
            raise Stuck(name, process)
    silent = roster.silence(heartbeat) > settings.health.silence
    if silent or heartbeat.stopped_at or not heartbeat.worked_at:
        raise Problem(f"{name} is not working.")


def _is_ours(process: psutil.Process) -> bool:
    """Its pid may have gone to another since it was recorded."""
    words = process.cmdline()
    return process != psutil.Process() and bool({"worker", "beat", "watch"} & set(words))
