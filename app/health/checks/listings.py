"""A channel's listings: those that it will not take, and those that match nothing."""

from collections.abc import Iterator

from app.alerts.retelling import retold
from app.alerts.wording import _, some
from app.db.engine import Record
from app.db.setbacks import SET_BACK
from app.health import refusals
from app.health.checks.phrases import counted
from app.health.facts import COUNTED_UP_TO, Facts
from app.health.kinds import Condition, lines

_LIVE = "FROM listings WHERE channel = :channel AND warehouse = ANY(CAST(:warehouses AS bigint[]))"


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    for channel in facts.channels:
        yield from _refused(facts, channel.name)
        yield from _stuck(facts, channel.name)
        yield from _unlisted(channel)
        yield from _unnamed(facts, channel.name)
        yield from _ambiguous(facts, channel.name)


def _meaning(sold_out: int) -> str:
    if sold_out:
        return _("Sold out, but perhaps still on sale: {count}", count=counted(sold_out))
    return _("They keep their old figures. Other items are not affected.")


def _refused(facts: Facts, name: str) -> Iterator[Condition]:
    if not (places := [each for each in facts.live(name) if each.refused]):
        return
    reasons = facts.db.all(
        f"""
        SELECT refusal, (array_agg(item ORDER BY item))[1:4] AS items
        FROM (SELECT channel, offer, refusal {_LIVE} AND refusal IS NOT NULL LIMIT 500) AS refused
        JOIN offers USING (channel, offer)
        GROUP BY refusal ORDER BY count(*) DESC, refusal LIMIT 5
        """,
        channel=name,
        warehouses=[each.id for each in places],
    )
    count, sold_out = facts.total(name, "refused"), facts.total(name, "refused_sold_out")
    yield Condition(
        "items_refused",
        name,
        lines(
            _('Channel "{name}" refuses to update some items: {n}', name=name, n=counted(count)),
            *(
                f"{some(each.items)} ({retold(each.refusal, 300)}). {refusals.mend(each.refusal)}"
                for each in reasons
            ),
            _meaning(sold_out),
            _("To list them: stocksync report"),
        ),
        # One card under moderation must not hold /healthz at 503 for days, hiding a real stall.
        spoils_sync=True,
        news_at=max(filter(None, (each.refused_at for each in places)), default=None),
    )


def _stuck(facts: Facts, name: str) -> Iterator[Condition]:
    if not (count := facts.total(name, "set_back")):
        return
    items = facts.db.column(
        f"""
        SELECT item FROM (SELECT channel, offer {_LIVE} AND {SET_BACK} LIMIT 4) AS stuck
        JOIN offers USING (channel, offer)
        """,
        channel=name,
        warehouses=[each.id for each in facts.live(name)],
    )
    sold_out = facts.total(name, "set_back_sold_out")
    yield Condition(
        "items_stuck",
        name,
        lines(
            _(
                'Channel "{name}" keeps putting off or ignoring items: {count} ({items})',
                name=name,
                count=counted(count),
                items=some(items),
            ),
            _meaning(sold_out),
            _(
                "The warehouse may be under maintenance, or another program may be writing them. "
                "For the last writes: stocksync explain SKU"
            ),
        ),
        at_risk=sold_out > 0,
        spoils_sync=True,
    )


def _unlisted(channel: Record) -> Iterator[Condition]:
    if channel.unlisted_skus and channel.listed_skus:
        message = lines(
            _(
                'SKUs that channel "{name}" does not list: {count}',
                name=channel.name,
                count=channel.unlisted_skus,
            ),
            _("They are not on sale there. To list them: stocksync report"),
        )
        yield Condition("unlisted", channel.name, message, notice=True)


def _unnamed(facts: Facts, name: str) -> Iterator[Condition]:
    read = {source.name for source in facts.sources if source.as_of}
    if count := sum(w.unnamed for w in facts.live(name) if w.source in read and not w.fault):
        message = lines(
            _(
                'Offers in stock on channel "{name}" that the source has never named: {count}',
                name=name,
                count=counted(count),
            ),
            _("They are left alone, unless zero_unnamed is set. To list them: stocksync report"),
        )
        yield Condition("unnamed", name, message, notice=True)


def _ambiguous(facts: Facts, name: str) -> Iterator[Condition]:
    count, example = facts.db.first(
        """
        SELECT count(*), min(offer || ': ' || ambiguity) FROM (
            SELECT offer, ambiguity FROM offers WHERE channel = :name AND ambiguity IS NOT NULL
            LIMIT :most
        ) AS ambiguous
        """,
        name=name,
        most=COUNTED_UP_TO,
    )
    if count:
        message = lines(
            _(
                'Offers of channel "{name}" that cannot be matched to a single SKU: {count}',
                name=name,
                count=counted(count),
            ),
            retold(example),
            _("Their stock is not updated. To list them: stocksync report"),
        )
        yield Condition("ambiguous", name, message, notice=True)
