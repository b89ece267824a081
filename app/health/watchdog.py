"""Keeps watch from outside Celery, and raises the alarm even with no Redis or PostgreSQL."""

import faulthandler
import logging
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from typing import NoReturn

from app.alerts.last_resort import LastResort
from app.alerts.wording import _, shortened, speaking
from app.db import heartbeats
from app.db.engine import DatabaseDown, transaction
from app.health import conditions, passes, telling, vigil
from app.health.kinds import Condition, lines
from app.health.repair import ChildKeeper, Programs, Repairer
from app.health.roster import Roster
from app.redaction import redact
from app.settings.loading import current
from app.settings.model import Settings

log = logging.getLogger(__name__)

_HUNG_AFTER_SECONDS = 90


class Watchdog:
    def __init__(self, supervised: Programs | None = None) -> None:
        self._supervised = supervised
        self._repairer = supervised and Repairer(supervised, _syncs)
        self._announced = False
        self._answered: set[str] = set()
        self._down_since: dict[str, float] = {}
        self._muted: set[str] = set()
        self._alarm: tuple[Condition, LastResort] | None = None

    def run(self) -> NoReturn:
        if self._supervised:
            keeper = ChildKeeper(self._supervised, current)
            threading.Thread(target=keeper.keep, name="children", daemon=True).start()
        try:
            while True:
                settings = current()
                next_at = time.monotonic() + settings.timers.probe.total_seconds()
                # Should it hang after all, it ends itself and is started again.
                stderr = sys.__stderr__ or 2
                faulthandler.dump_traceback_later(_HUNG_AFTER_SECONDS, exit=True, file=stderr)
                self.check(settings)
                faulthandler.cancel_dump_traceback_later()
                time.sleep(max(next_at - time.monotonic(), 0))
        finally:
            with suppress(DatabaseDown), conditions.database_errors(), transaction(3) as db:
                heartbeats.stopped(db, vigil.WATCHDOG)

    def check(self, settings: Settings) -> None:
        """One round. Never raises."""
        with speaking(settings.language):
            try:
                self._make_round(settings)
            except DatabaseDown as error:
                self._sound_directly(settings, conditions.database_down(error))
            except Exception as error:
                log.exception("The check has failed")
                self._sound_directly(settings, _check_failing(error))

    def _make_round(self, settings: Settings) -> None:
        interrupted = self._show_up()
        survey = conditions.Survey(settings)
        if survey.queues is not None:
            self._note_answer("redis")
        elif not self._down_for_long(settings, "redis"):
            survey.defer("redis_down")
        made = vigil.make_round(survey, interrupted=interrupted)
        self._note_answer("database")
        self._muted, self._alarm = made.muted, None
        if made.ping_due:
            vigil.vouch(settings, every=settings.health.ping_every)
        if self._repairer:
            self._repairer.mend(made.roster)
        else:
            _issue_passes(made.roster)

    def _show_up(self) -> bool:
        """Returns whether the service has just been started, or its database has just come back."""
        with conditions.database_errors(), transaction(conditions.PATIENCE_SECONDS) as db:
            starting = not self._announced and not db.value(
                "SELECT stopped_at IS NULL FROM heartbeats WHERE name = :name", name=vigil.WATCHDOG
            )
            if not self._announced:
                heartbeats.started(db, "watchdog", vigil.WATCHDOG)
            heartbeats.worked(db, "watchdog", vigil.WATCHDOG)
            if self._alarm:
                lasted = timedelta(seconds=time.monotonic() - self._down_since["database"])
                telling.record_told(db, self._alarm[0], lasted)
        self._announced = True
        return starting or "database" in self._down_since

    def _note_answer(self, server: str) -> None:
        self._answered.add(server)
        self._down_since.pop(server, None)

    def _down_for_long(self, settings: Settings, server: str) -> bool:
        """One that has never answered may still be starting."""
        now, limits = time.monotonic(), settings.health
        since = self._down_since.setdefault(server, now)
        patience = limits.unreachable_for if server in self._answered else limits.silence
        return now - since >= patience.total_seconds() * 0.9  # Rounds are not to the second.

    def _sound_directly(self, settings: Settings, condition: Condition) -> None:
        if not self._down_for_long(settings, "database") or condition.kind in self._muted:
            return
        if not self._alarm:
            self._alarm = condition, LastResort()
            log.error("%s", condition.message)
            vigil.report(settings, condition)
        self._alarm[1].sound(settings, f"{telling.MARKS['risk']} {condition.message}")


def _syncs(program: str) -> bool:
    return program == "beat" or program.startswith("worker")


def _issue_passes(roster: Roster) -> None:
    for each in roster.heartbeats:
        if each.worked_at and not each.stopped_at:
            left = roster.limits.silence - roster.silence(each)
            passes.issue(each.name, each.host, left.total_seconds())


def _check_failing(error: Exception) -> Condition:
    cause = shortened(redact(f"{type(error).__name__}: {error}"))
    message = lines(
        _("The watchdog cannot judge health: {error}", error=cause),
        _("Syncing may be going on, but no alert would come if it stopped."),
        _("The watchdog's log has the trace. To see what still answers: stocksync check"),
    )
    return Condition("check_failing", "", message, at_risk=True)
