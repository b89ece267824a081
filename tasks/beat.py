"""Beat's scheduler: fires at once on start, coalesces its ticks, and follows the config."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from celery import beat

from app import trigger
from app.db import clock, heartbeats
from app.db.engine import DatabaseDown, transaction
from app.jobs import dispatch, layout
from app.settings.loading import current

log = logging.getLogger(__name__)

NAME = "beat"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class Scheduler(beat.Scheduler):
    def setup_schedule(self) -> None:
        self._settings = current()
        self._heartbeat_due = self._ticked_at = 0.0
        self._announced = False
        self._adopt(self.app.conf.beat_schedule)

    def tick(self, *args: Any, **kwargs: Any) -> float:
        before, self._ticked_at = self._ticked_at, time.time()
        set_back = before - self._ticked_at > clock.NOTICEABLE.total_seconds()
        if (settings := current()) is not self._settings or set_back:
            self._settings = settings
            self._adopt(layout.schedule(settings))
        if time.monotonic() >= self._heartbeat_due:
            self._heartbeat_due = time.monotonic() + settings.timers.probe.total_seconds() / 2
            self._record_heartbeat()
        return super().tick(*args, **kwargs)

    def adjust(self, n: Any, drift: float = 0) -> Any:
        """Celery's wakes 10 ms early and spins until the time: 1% of a core, with these ticks."""
        return n

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        try:
            if entry.task != "tasks.dispatch" or dispatch.is_needed(self._settings):
                trigger.send(str(entry.task), *(entry.args or ()))
        except (DatabaseDown, trigger.BrokerDown) as error:
            log.warning("%s", error)

    @property
    def producer(self) -> Any:
        """`trigger` has its own. Beat's would wait here for as long as Redis is down."""

    def _adopt(self, schedule: dict[str, dict[str, Any]]) -> None:
        due: Any = {name: {**entry, "last_run_at": _LONG_AGO} for name, entry in schedule.items()}
        self.merge_inplace({})  # An entry that stayed would keep the time of its last run.
        self.merge_inplace(due)
        self._heap = None

    def _record_heartbeat(self) -> None:
        try:
            with transaction(5) as db:
                if not self._announced:
                    heartbeats.started(db, "beat", NAME)
                heartbeats.worked(db, "beat", NAME)
            self._announced = True
        except DatabaseDown as error:
            log.warning("%s", error)

    def close(self) -> None:
        if getattr(self, "_announced", False):
            with suppress(DatabaseDown), transaction(5) as db:
                heartbeats.stopped(db, NAME)
        super().close()
