"""Turns changes of conditions into messages: one on opening, spaced reminders, one on closing."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from app.alerts import outbox
from app.alerts.wording import _
from app.db.engine import Record, Transaction
from app.health.kinds import KINDS, Condition, Telling, lines
from app.settings.model import Settings

MARKS = {"risk": "🔴", "problem": "🟠", "notice": "🔵"}
_LONGEST_SPACING = timedelta(days=1)
_MOST_FLAPS = 3

_OPEN = """
    SELECT *, now() - opened_at AS open_for, now() - told_at AS quiet_for,
           now() - absent_since AS absent_for
    FROM conditions WHERE closed_at IS NULL
"""


def record_told(db: Transaction, condition: Condition, ago: timedelta) -> None:
    """Of one that was told past the outbox, so that it is closed like any other."""
    db.run(
        """
        INSERT INTO conditions (kind, subject, message, at_risk, opened_at, told_at)
        VALUES (:kind, :subject, :message, true, now() - :ago, now()) ON CONFLICT DO NOTHING
        """,
        kind=condition.kind,
        subject=condition.subject,
        message=condition.message,
        ago=ago,
    )


@dataclass
class Teller:
    """A change and its message are one transaction, so neither is lost nor repeated."""

    db: Transaction
    settings: Settings
    muted: Collection[str]
    last: bool = False
    """No check follows soon, so nothing can wait to see whether it lasts."""

    def tell(self, found: list[Condition]) -> list[Condition]:
        """Returns those that have just opened."""
        self.db.lock("conditions")
        rows = {(row.kind, row.subject): row for row in self.db.all(_OPEN)}
        opened = []
        for condition in found:
            row = rows.pop((condition.kind, condition.subject), None)
            due = not condition.pending or (self.last and condition.spoils_sync)
            if due and not condition.folded and KINDS[condition.kind] is not Telling.DIGEST:
                if row is None:
                    opened.append(condition)
                self._follow(row or self._open(condition), condition)
            elif row:
                self._note_absence(row, False)
        for row in rows.values():
            if self._stayed_away(row):
                self._close(row)
        return opened

    def _open(self, condition: Condition) -> Record:
        number = self.db.value(
            """
            INSERT INTO conditions (kind, subject, message) VALUES (:kind, :subject, :message)
            RETURNING id
            """,
            kind=condition.kind,
            subject=condition.subject,
            message=condition.message,
        )
        return self.db.first(f"{_OPEN} AND id = :id", id=number)

    def _follow(self, row: Record, condition: Condition) -> None:
        if row.at_risk and not condition.at_risk:
            if self._stayed_away(row):
                self._say(row, condition, _("Stock is no longer at risk, but this remains:"))
            return
        self._note_absence(row, False)
        limits = self.settings.health
        if row.told_at is None or condition.at_risk > row.at_risk:
            self._say(row, condition)
        elif condition.news_at and condition.news_at - row.told_at > _spaced(
            limits.remember_for, row
        ):
            self._say(row, condition, reminder=True)
        elif KINDS[row.kind] is Telling.FOLLOWED and row.quiet_for > _spaced(
            limits.remind_after, row
        ):
            self._say(row, condition, _("Still so after {time}:", time=row.open_for), reminder=True)

    def _say(
        self, row: Record, condition: Condition, opening: str = "", *, reminder: bool = False
    ) -> None:
        if row.kind in self.muted:
            return
        start = " ".join(filter(None, [MARKS[condition.level], f"#{row.id}", opening]))
        text = lines(
            f"{start} {condition.message}",
            _("To silence it: stocksync mute {kind} --for 2h", kind=row.kind),
        )
        outbox.post(self.db, self.settings, text, alarm=row.id, sound=condition.at_risk)
        self.db.run(
            """
            UPDATE conditions SET message = :message, at_risk = :at_risk, told_at = now(),
                                  reminders = :reminders, absent_since = NULL
            WHERE id = :id
            """,
            id=row.id,
            message=condition.message,
            at_risk=condition.at_risk,
            reminders=row.reminders + 1 if reminder else 0,
        )

    def _note_absence(self, row: Record, absent: bool) -> None:
        if absent != (row.absent_since is not None):
            self.db.run(
                "UPDATE conditions SET absent_since = CASE WHEN :absent THEN now() END "
                "WHERE id = :id",
                id=row.id,
                absent=absent,
            )

    def _stayed_away(self, row: Record) -> bool:
        """One that keeps coming back must stay away for longer, and so stays one message."""
        self._note_absence(row, True)
        flaps = self.db.value(
            """
            SELECT count(*) FROM conditions
            WHERE kind = :kind AND subject = :subject AND closed_at > :opened_at - interval '1 hour'
            """,
            kind=row.kind,
            subject=row.subject,
            opened_at=row.opened_at,
        )
        wait = self.settings.health.clear_after * 4 ** min(flaps, _MOST_FLAPS)
        return bool(self.last or (row.absent_for or timedelta()) >= wait)

    def _close(self, row: Record) -> None:
        self.db.run("UPDATE conditions SET closed_at = now() WHERE id = :id", id=row.id)
        if row.told_at and KINDS[row.kind] is Telling.FOLLOWED and row.kind not in self.muted:
            text = _("Resolved. It was: {headline}", headline=row.message.partition("\n")[0])
            outbox.post(self.db, self.settings, f"🟢 #{row.id} {text}")


def _spaced(first: timedelta, row: Record) -> timedelta:
    return min(first * (1 << min(row.reminders, 20)), _LONGEST_SPACING)
