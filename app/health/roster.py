"""Who is at work and who is stalled, by the heartbeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.db.engine import Record, Transaction
from app.db.heartbeats import Role
from app.errors import Problem
from app.settings.alerts import Health


@dataclass(frozen=True)
class Roster:
    heartbeats: Sequence[Record]
    now: datetime
    servers_since: datetime
    limits: Health

    def silence(self, heartbeat: Record) -> timedelta:
        signs = (heartbeat.started_at, heartbeat.worked_at, heartbeat.stopped_at)
        last: datetime = max(filter(None, signs))
        return self.now - last

    def unexcused(self, silence: timedelta) -> timedelta:
        """The part of it in which the servers answered: without them, nobody can work."""
        return min(silence, self.now - self.servers_since)

    def of(self, role: Role) -> list[Record]:
        return [each for each in self.heartbeats if each.role == role]

    def expected(self, role: Role) -> list[Record]:
        """Those that have neither said goodbye nor been gone for long enough to be forgotten."""
        return [
            each
            for each in self.of(role)
            if not each.stopped_at and self.silence(each) < self.limits.forget_after
        ]

    def stalled(self, role: Role) -> list[Record]:
        return [each for each in self.expected(role) if self.silence(each) > self.limits.silence]

    def lively(self, role: Role) -> list[Record]:
        """Stricter than not stalled: two that froze together reach the limit seconds apart."""
        return [e for e in self.expected(role) if self.silence(e) < self.limits.silence * 0.6]

    @property
    def at_work(self) -> bool:
        return bool(self.lively("worker") and self.lively("beat"))


def forget(db: Transaction, name: str) -> None:
    if not db.run("DELETE FROM heartbeats WHERE name = :name", name=name):
        known = ", ".join(db.column("SELECT name FROM heartbeats ORDER BY name")) or "none"
        raise Problem(f'No program is called "{name}". Those known are: {known}.')
