"""Matches a channel's offers to the names that the sources use. It never guesses."""

from app.db.engine import Transaction
from app.stock import plan

_UNLISTED_KEPT = 200
"""For the report, which has no time to look through a whole catalogue."""

_SOURCES = "SELECT source FROM warehouses WHERE channel = :channel AND removed_at IS NULL"
_CHANNELS = "SELECT DISTINCT channel FROM warehouses WHERE source = :source"
_CHANNELS_THAT_CHOOSE = f"""
    {_CHANNELS} AND EXISTS (
        SELECT FROM offers WHERE channel = warehouses.channel AND names IS NOT NULL
    )
"""

UNLISTED = f"""
    FROM stock
    WHERE source IN ({_SOURCES}) AND NOT missing
      AND NOT EXISTS (SELECT FROM offers WHERE channel = :channel AND item = sku AND listed)
      AND NOT EXISTS (
          SELECT FROM recipes JOIN offers USING (item)
          WHERE channel = :channel AND recipes.sku = stock.sku AND listed
      )
"""
"""The stock that no offer of `:channel` sells."""

# Among an offer's names, one with a recipe beats one that a source lists, which beats one that
# it once listed. Two of the first two kinds, or none but a name shared with other offers, is
# ambiguous. An offer that turns ambiguous keeps its name, so that its orders still count and it
# can still sell out; the plan does not let it rise.
_MATCH = f"""
    WITH named AS (
        SELECT offer, name, position, count(*) OVER (PARTITION BY name) > 1 AS shared
        FROM offers, unnest(names) WITH ORDINALITY AS _ (name, position)
        WHERE channel = :channel AND names IS NOT NULL AND listed
    ), ranked AS (
        SELECT named.*, CASE
            WHEN EXISTS (SELECT FROM recipes WHERE item = name) THEN 0
            WHEN present THEN 1 WHEN NOT present THEN 2 ELSE 4
        END AS known
        FROM named, LATERAL (
            SELECT bool_or(NOT missing) AS present FROM stock
            WHERE source = ANY(ARRAY({_SOURCES})) AND sku = name
        ) AS _
    ), best AS (
        SELECT DISTINCT ON (offer) offer, rank, array_agg(name ORDER BY position) AS names
        FROM (
            SELECT *, CASE WHEN NOT shared THEN known WHEN known < 2 THEN 3 ELSE 5 END AS rank
            FROM ranked
        ) AS _
        GROUP BY offer, rank ORDER BY offer, rank
    ), matched AS (
        SELECT offer, ambiguity, CASE WHEN rank < 5 AND item = ANY(best.names) THEN item
                                      WHEN ambiguity IS NOT NULL OR rank = 5 THEN ''
                                      ELSE best.names[1] END AS item
        FROM best JOIN (SELECT offer, item FROM offers WHERE channel = :channel) AS _ USING (offer),
        LATERAL (SELECT CASE
            WHEN rank = 3 THEN format('"%s" also names other offers', best.names[1])
            WHEN rank < 2 AND cardinality(best.names) > 1
                THEN format('the source has it twice, as "%s" and "%s"',
                            best.names[1], best.names[2])
        END AS ambiguity) AS verdict
    )
    UPDATE offers SET item = matched.item, ambiguity = matched.ambiguity FROM matched
    WHERE channel = :channel AND offers.offer = matched.offer
      AND (offers.item, offers.ambiguity) IS DISTINCT FROM (matched.item, matched.ambiguity)
    RETURNING offers.item
"""


def match(db: Transaction, channel: str) -> set[str]:
    """Choose the name of each offer that has several. Returns the items now to be planned."""
    return set(db.column(_MATCH, channel=channel))


def count(db: Transaction, channel: str) -> int:
    """Note how many of the sources' SKUs the channel lists. Returns how many it does not."""
    unlisted: int = db.value(
        f"""
        WITH each AS (SELECT DISTINCT sku {UNLISTED})
        UPDATE channels
        SET unlisted_skus = unlisted, listed_skus = skus - unlisted,
            first_unlisted = ARRAY(SELECT sku FROM each ORDER BY sku LIMIT {_UNLISTED_KEPT})
        FROM (SELECT count(*) AS unlisted FROM each) AS _, (
            SELECT count(DISTINCT sku) AS skus FROM stock
            WHERE source IN ({_SOURCES}) AND NOT missing
        ) AS whole
        WHERE name = :channel
        RETURNING unlisted
        """,
        channel=channel,
    )
    return unlisted


def match_and_count(db: Transaction, channel: str) -> None:
    """After a change of the config, such as a new alias. The caller plans."""
    match(db, channel)
    if db.value("SELECT unlisted_skus IS NOT NULL FROM channels WHERE name = :name", name=channel):
        count(db, channel)


def sources_matched_with(db: Transaction, source: str) -> set[str]:
    """Itself, and the sources whose listings a change of its SKUs can match anew."""
    others = db.column(
        f"SELECT source FROM warehouses WHERE channel IN ({_CHANNELS_THAT_CHOOSE})", source=source
    )
    return {source, *others}


def match_again(db: Transaction, source: str) -> None:
    """After SKUs of a source came or went."""
    channels = db.column(_CHANNELS_THAT_CHOOSE, source=source)
    items = {item for channel in channels for item in match(db, channel)}
    for each in sources_matched_with(db, source):
        plan.plan_names(db, each, items)


def count_again(db: Transaction, source: str) -> None:
    """After a source named new SKUs. They may be new on the marketplace too, so look there soon."""
    for channel in db.all(
        f"""
        SELECT name, unlisted_skus FROM channels
        WHERE name IN ({_CHANNELS}) AND unlisted_skus IS NOT NULL ORDER BY name
        """,
        source=source,
    ):
        if count(db, channel.name) > channel.unlisted_skus:
            db.run(
                """
                UPDATE jobs SET due_at = least(due_at, finished_at + interval '1 minute')
                WHERE kind = 'catalogue' AND name = :channel
                """,
                channel=channel.name,
            )
