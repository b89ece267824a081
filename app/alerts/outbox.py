"""Messages are stored first and sent after, so that one outlives a crash or an outage."""

import logging
from datetime import timedelta

from app.alerts import destinations
from app.alerts.destinations import Destination
from app.alerts.wording import _, speaking
from app.db import dead_letters
from app.db.engine import Record, Transaction, transaction
from app.errors import Problem
from app.net import gates
from app.net.failures import Failure, TryAgain
from app.net.gates import Gate, GateClosed, GaveUp
from app.redaction import redact
from app.settings.model import Settings

log = logging.getLogger(__name__)

TASK = "alert"
"""How a dead letter names a message."""
LANE = "alert"

_MOST_REPEATS = 5
_LATE_AFTER = timedelta(minutes=2)


class Unanswered(Problem):
    """A message may or may not have arrived, and is not worth the risk of saying it twice."""


def post(
    db: Transaction, settings: Settings, text: str, *, alarm: int | None = None, sound: bool = False
) -> list[int]:
    """To every destination, once `db` commits. Returns the rows' ids."""
    log.info("%s", text)
    return db.column(
        """
        INSERT INTO outbox (destination, text, alarm, sound)
        SELECT unnest(CAST(:names AS text[])), :text, :alarm, :sound RETURNING id
        """,
        names=[each.name for each in destinations.configured(settings.alerts, settings.timers)],
        text=redact(text),
        alarm=alarm,
        sound=sound,
    )


def gate(settings: Settings, destination: Destination) -> Gate:
    """New settings get a new gate, and so are tried at once. Its one permit keeps senders apart."""
    owner = f"{destination.name}/{destination.version}"
    return Gate(owner, LANE, settings.timers, settings.alerts.messages_per_minute, in_flight=1)


def reopen(db: Transaction, settings: Settings) -> None:
    """Let each destination be tried now, unless a 429 closed it."""
    for destination in destinations.configured(settings.alerts, settings.timers):
        gates.reopen(db, gate(settings, destination).owner)


def fates(db: Transaction, settings: Settings, ids: list[int]) -> list[tuple[str, str, str | None]]:
    """For each destination of a post: its name, the status, and what is wrong with it."""
    rows = db.all("SELECT destination, status FROM outbox WHERE id = ANY(:ids)", ids=ids)
    statuses = {row.destination: row.status for row in rows}
    return [
        (each.name, statuses[each.name], gate(settings, each).look(db).reason)
        for each in destinations.configured(settings.alerts, settings.timers)
    ]


def awaiting(db: Transaction) -> set[str]:
    """The destinations that have something to be sent."""
    return set(db.column("SELECT DISTINCT destination FROM outbox WHERE status = 'waiting'"))


def drain(settings: Settings, destination: Destination) -> None:
    """Send what waits, until there is none or the gate closes. Safe from several processes."""
    own = gate(settings, destination)
    while True:
        with transaction() as db:
            if destination.name not in awaiting(db):
                return
            in_doubt = own.look(db).reason is not None
        try:
            patience = settings.timers.call.total_seconds()
            with speaking(settings.language), own.call(patience_seconds=patience):
                if in_doubt:
                    destination.knock()  # Or each test of a dead line would cost a message.
                _send_next(settings, destination)
        except GateClosed:
            return
        except (Failure, GaveUp) as error:
            log.warning("An alert was not delivered: %s", error)


def revive(db: Transaction, destination: str) -> None:
    """Send again what became a dead letter."""
    db.run(
        """
        UPDATE outbox SET status = 'waiting', unanswered = 0
        WHERE destination = :destination AND status = 'dead'
        """,
        destination=destination,
    )


def discard_dead(db: Transaction, destination: str) -> None:
    db.run("DELETE FROM outbox WHERE destination = :name AND status = 'dead'", name=destination)


def _send_next(settings: Settings, destination: Destination) -> None:
    with transaction() as db:
        message = _claim(db, destination.name)
    if message is None:
        return
    try:
        destination.send(_worded(settings, message), sound=message.sound)
    except Failure as failure:
        with transaction() as db:
            if not (isinstance(failure, TryAgain) and failure.maybe_applied):
                db.run(
                    "UPDATE outbox SET unanswered = unanswered - 1 WHERE id = :id", id=message.id
                )
            _bury_unanswered(db, destination.name)
        raise
    with transaction() as db:
        db.run("UPDATE outbox SET status = 'sent' WHERE id = :id", id=message.id)


def _claim(db: Transaction, destination: str) -> Record:
    """It counts as unanswered from before it leaves, so a sender that dies is a lost reply."""
    _bury_unanswered(db, destination)
    return db.first(
        """
        UPDATE outbox SET unanswered = unanswered + 1
        WHERE id = (
            SELECT id FROM outbox WHERE destination = :destination AND status = 'waiting'
            ORDER BY sound DESC, id LIMIT 1
        )
        RETURNING *, now() - at AS age
        """,
        destination=destination,
    )


def _bury_unanswered(db: Transaction, destination: str) -> None:
    for message in db.all(
        """
        UPDATE outbox SET status = 'dead'
        WHERE destination = :destination AND status = 'waiting'
          AND unanswered > CASE WHEN alarm IS NULL THEN 0 ELSE :repeats END
        RETURNING id, text
        """,
        destination=destination,
        repeats=_MOST_REPEATS,
    ):
        dead_letters.record(
            db,
            task=TASK,
            subject=destination,
            task_id=str(message.id),
            error=Unanswered("A message got no reply, so it may not have arrived"),
            trace=message.text,
        )


def _worded(settings: Settings, message: Record) -> str:
    marks = []
    if message.unanswered > 1:
        marks.append(_("Repeat of #{number}, which may have arrived.", number=str(message.alarm)))
    if message.age > _LATE_AFTER:
        written = message.at.astimezone(settings.timezone)
        marks.append(_("Delayed: this is from {time}.", time=f"{written:%Y-%m-%d %H:%M}"))
    return "\n".join([*marks, message.text])
