"""What people have done or should look at: holds, pauses, odd orders and outside edits."""

from collections.abc import Iterator

from app.alerts.wording import _, some
from app.health.checks import phrases
from app.health.facts import COUNTED_UP_TO, Facts
from app.health.kinds import Condition, lines
from app.stock.orders import LONG_OPEN


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    yield from _paused(facts)
    yield from _held(facts)
    yield from _orders(facts)
    yield from _differences(facts)
    yield from _advice(facts)


def _paused(facts: Facts) -> Iterator[Condition]:
    for channel in facts.channels:
        if channel.paused_at:
            name = channel.name
            message = lines(
                _('Channel "{name}" is paused.', name=name),
                _("Its stock is not being updated."),
                phrases.backlog(facts, name),
                _("To resume: stocksync resume {name}", name=name),
            )
            yield Condition("paused", name, message, notice=True)


def _held(facts: Facts) -> Iterator[Condition]:
    groups = facts.db.all(
        """
        SELECT found, count(*) AS holds, max(made_at) AS made_at,
               (array_agg(coalesce(name, nullif(concat_ws('/', channel, warehouse), ''), '*')
                          ORDER BY id DESC))[1:4] AS names
        FROM (SELECT * FROM holds ORDER BY id DESC LIMIT :most) AS holds GROUP BY found
        """,
        most=COUNTED_UP_TO,
    )
    for group in groups:
        fields = {"count": phrases.counted(group.holds), "names": some(group.names)}
        if group.found:
            message = lines(
                _("Zeros set by hand on a marketplace: {count} ({names})", **fields),
                _("They stay until the source changes. To end one now: stocksync release SKU"),
            )
            yield Condition("zeroed", "", message, notice=True, news_at=group.made_at)
        else:
            message = lines(
                _("Holds in force: {count} ({names})", **fields),
                _("What they cover is off sale. To end one: stocksync release SKU"),
            )
            yield Condition("held", "", message, notice=True)


def _orders(facts: Facts) -> Iterator[Condition]:
    groups = facts.db.all(
        """
        SELECT channel, unknown_status IS NOT NULL AS unknown,
               array_agg(DISTINCT order_id) AS orders,
               array_agg(DISTINCT unknown_status) AS statuses
        FROM order_lines
        WHERE NOT settled AND NOT released
          AND (unknown_status IS NOT NULL OR state = 'open' AND made_at < now() - :long)
        GROUP BY 1, 2 ORDER BY 1, 2
        """,
        long=LONG_OPEN,
    )
    for group in groups:
        fields = {"name": group.channel, "count": len(group.orders), "orders": some(group.orders)}
        headline = (
            _(
                'Orders of channel "{name}" in an unknown status ({statuses}): {count} ({orders})',
                statuses=some(group.statuses),
                **fields,
            )
            if group.unknown
            else _(
                'Orders of channel "{name}" open for over {time}: {count} ({orders})',
                time=LONG_OPEN,
                **fields,
            )
        )
        message = lines(
            headline,
            _("Their units are kept off sale. To free them: stocksync release --order NUMBER"),
        )
        kind = "orders_unknown" if group.unknown else "orders_open"
        yield Condition(kind, group.channel, message, notice=True)


def _differences(facts: Facts) -> Iterator[Condition]:
    groups = facts.db.all(
        """
        SELECT channel, count(DISTINCT (warehouse, offer)) AS listings, max(at) AS at,
               (array_agg(DISTINCT offer))[1:4] AS offers
        FROM (
            SELECT * FROM differences WHERE at > now() - interval '1 day' ORDER BY at DESC
            LIMIT :most
        ) AS latest
        WHERE kind IN ('more', 'less') AND NOT EXISTS (
            -- The next poll may find that a cancelled order has put the units back.
            SELECT FROM jobs WHERE (jobs.kind, name) = ('orders', channel) AND succeeded_at < at
                               AND latest.kind = 'more' AND times = 1
        )
        GROUP BY channel ORDER BY channel
        """,
        most=COUNTED_UP_TO,
    )
    for group in groups:
        message = lines(
            _(
                'Figures on channel "{name}" that were not as written: {count} ({offers})',
                name=group.channel,
                count=phrases.counted(group.listings),
                offers=some(group.offers),
            ),
            _("They are being corrected. A person or another program may be editing stock."),
            _("To list them: stocksync report"),
        )
        yield Condition("differences", group.channel, message, notice=True, news_at=group.at)


def _advice(facts: Facts) -> Iterator[Condition]:
    for advice in facts.sample.advice if facts.sample else ():
        headlines = {
            "unmatched": _(
                'Source "{source}" did not lower its stock in time for {orders} of {out_of} '
                "orders, so sold units can go back on sale.",
                **advice,
            ),
            "falls_when_ordered": _(
                'Source "{source}" lowered its stock at once for {orders} of {out_of} orders, '
                "so they are subtracted twice.",
                **advice,
            ),
            "matched_early": _(
                'Source "{source}" lowered its stock long before order_lag ended for {orders} '
                "of {out_of} orders, so goods are kept off sale needlessly.",
                **advice,
            ),
        }
        mend = (
            _('Set {setting} = "{value}" under [sources.{source}], then: stocksync check', **advice)
            if advice["value"]
            else _(
                "Check that shipments are booked there. To trace one item: stocksync explain SKU"
            )
        )
        message = lines(headlines[advice["code"]], mend)
        yield Condition("advice", advice["source"], message, notice=True)
