"""A day of queue length and backlog, for the page's charts."""

import json
from collections.abc import Sequence

from app.db.engine import Record, Transaction, transaction
from app.health import queues
from app.ledger.backlog import backlogs
from app.settings.model import Settings


def take(settings: Settings) -> None:
    """Does nothing until the next one is due. Raises `RedisError`."""
    with transaction() as db:
        fresh = "SELECT EXISTS (SELECT FROM samples WHERE at > now() - :every)"
        # Half a probe early, or each sample would wait for the probe after its time.
        if db.value(fresh, every=settings.health.sample_every - settings.timers.probe / 2):
            return
    queued = sum(queue.length for queue in queues.measure(settings).values())
    with transaction() as db:
        counts = backlogs(db)
        db.run(
            """
            INSERT INTO samples VALUES (now(), :queued, :waiting, :sold_out, :backlogs)
            ON CONFLICT DO NOTHING;
            DELETE FROM samples WHERE at < now() - interval '1 day'
            """,
            queued=queued,
            waiting=sum(each.waiting for each in counts.values()),
            sold_out=sum(each.sold_out for each in counts.values()),
            backlogs=json.dumps(counts, default=vars),
        )


def history(db: Transaction) -> Sequence[Record]:
    """Oldest first, each with `at`, `queued`, `waiting` and `sold_out`."""
    return db.all("SELECT at, queued, waiting, sold_out FROM samples ORDER BY at")
