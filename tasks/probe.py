"""The probe: measures the queues, stands in for a watchdog that is gone, and sweeps."""

from app import trigger
from app.celery import celery
from app.health import samples, vigil
from app.health.repair import Repairer
from app.jobs.sweep import sweep
from app.local import processes
from app.settings.loading import current
from tasks.base import Task

_repairer = Repairer(processes, lambda program: program == vigil.WATCHDOG)


@celery.task(name="tasks.probe", base=Task)
def probe() -> None:
    settings = current()
    try:
        made = vigil.stand_in(settings)
        if made and processes.is_supervised():
            _repairer.mend(made.roster)
        with trigger.broker_errors():
            if samples.take(settings):
                vigil.forget_old(settings)
    finally:
        sweep(settings)
