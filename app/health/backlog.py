"""How much of a channel waits in the ledger, in the warehouses that are written to."""

from typing import Literal, NamedTuple

from app.db.engine import Transaction
from app.health.facts import COUNTED_UP_TO, HERE, ONLOOKED, Facts


class Count(NamedTuple):
    value: int
    precision: Literal["exact", "about", "at least"]


class Backlog(NamedTuple):
    waiting: Count
    sold_out: Count
    """Among those waiting."""
    parked: Count


def at_a_glance(facts: Facts, channel: str) -> Backlog:
    """Past what is counted on the spot, the probe's latest count stands in if it is higher."""
    sampled = facts.sample and facts.sample.backlogs.get(channel)

    def count(column: str, state: str) -> Count:
        total = facts.total(channel, column)
        if all(getattr(each, column) < COUNTED_UP_TO for each in facts.live(channel)):
            return Count(total, "exact")
        if sampled and sampled[state] > total:
            return Count(sampled[state], "about")
        return Count(total, "at least")

    return Backlog(*map(count, ("waiting", "sold_out", "refused"), Backlog._fields))


def count_in_full(db: Transaction) -> dict[str, dict[str, int]]:
    """For the probe: by channel, the fields of `Backlog`. Reads only what waits or is parked."""
    rows = db.all(
        f"""
        SELECT channel,
               sum((SELECT count(*) {HERE} AND urgency IS NOT NULL AND live)),
               sum((SELECT count(*) {HERE} AND urgency = 0 AND live)),
               sum((SELECT count(*) {HERE} AND refusal IS NOT NULL AND live))
        FROM {ONLOOKED} GROUP BY channel ORDER BY channel
        """
    )
    return {
        channel: dict(zip(Backlog._fields, map(int, counts), strict=True))
        for channel, *counts in rows
    }
