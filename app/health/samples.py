"""What costs too much to work out at every check, taken once a minute and kept for a day."""

import json
from collections.abc import Sequence

from app.db.engine import Record, Transaction, transaction
from app.health import backlog, queues
from app.settings.model import Settings
from app.stock import lag


def take(settings: Settings) -> bool:
    """Returns False, having done nothing, until the next one is due. Raises `RedisError`."""
    with transaction() as db:
        fresh = "SELECT EXISTS (SELECT FROM samples WHERE at > now() - :every)"
        # Half a probe early, or each sample would wait for the probe after its time.
        if db.value(fresh, every=settings.health.sample_every - settings.timers.probe / 2):
            return False
    queued = sum(queue.length for queue in queues.measure(settings).values())
    with transaction() as db:
        counts = backlog.count_in_full(db)
        db.run(
            """
            WITH old AS (DELETE FROM samples WHERE at < now() - interval '1 day')
            INSERT INTO samples (at, queued, waiting, backlogs, advice)
            VALUES (now(), :queued, :waiting, :backlogs, :advice) ON CONFLICT DO NOTHING
            """,
            queued=queued,
            waiting=sum(each["waiting"] for each in counts.values()),
            backlogs=json.dumps(counts),
            advice=json.dumps(lag.advice(db, settings), default=vars),
        )
    return True


def history(db: Transaction) -> Sequence[Record]:
    """Oldest first, each with `at`, `queued` and `waiting`."""
    return db.all("SELECT at, queued, waiting FROM samples ORDER BY at")
