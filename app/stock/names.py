"""Finds what a name that a person typed stands for, and the names that it nearly is."""

import json
from collections import defaultdict
from collections.abc import Collection

from app.db.engine import Transaction

_LOOK_ALIKES = ("aа", "bв", "cс", "eеё", "hн", "kк", "mм", "oо", "pр", "tт", "xх", "yу", "-‑–—")

_TYPED = 'unnest(CAST(:names AS text[]) COLLATE "C") AS typed (name)'

# Spells each name out along an index, trying every twin of each letter and dropping a spelling as
# soon as nothing begins with it. A million names so cost no more than a thousand.
_WALK = f"""
    WITH RECURSIVE walk (name, scope, spelt, rest) AS (
        SELECT name, scope, '' COLLATE "C", ltrim(name, '0')
        FROM {_TYPED}, ({{scopes}}) AS _ (scope)
        UNION ALL
        SELECT name, scope, spelt || letter, step.rest FROM walk, LATERAL (
            SELECT letter, substr(rest, 2)
            FROM string_to_table(CAST(:twins AS jsonb) ->> left(rest, 1), NULL) AS letter
            UNION ALL SELECT '0', rest WHERE ltrim(spelt, '0') = ''
        ) AS step (letter, rest)
        WHERE starts_with((
            SELECT {{column}} FROM {{table}} WHERE {{indexed}} AND {{column}} >= spelt || letter
            ORDER BY {{column}} LIMIT 1
        ), spelt || letter)
    )
    SELECT DISTINCT name, spelt FROM walk,
    LATERAL (SELECT FROM {{table}} WHERE {{wanted}} AND {{column}} = spelt LIMIT 1) AS _
    WHERE rest = '' AND spelt <> name ORDER BY name, spelt
"""
_AMONG_SKUS = _WALK.format(
    scopes="SELECT name FROM sources",
    table="stock",
    column="sku",
    indexed="source = scope",
    wanted="source = scope AND NOT missing",
)
_AMONG_OFFERS = _WALK.format(
    scopes="SELECT CAST(:channel AS text)",
    table="offers",
    column="item",
    indexed="true",
    wanted="listed AND channel = coalesce(scope, channel)",
)


def resolve(db: Transaction, names: Collection[str]) -> dict[str, set[str]]:
    """What each known name stands for: a SKU, a kit or an alias for itself, and any other name of
    an offer, such as its barcode, for the name that the offer is matched by.
    """
    own = db.column(
        f"""
        SELECT name FROM {_TYPED} WHERE name <> '' AND (
            EXISTS (SELECT FROM stock WHERE source = ANY(ARRAY(SELECT name FROM sources))
                                        AND sku = typed.name OFFSET 0)
            OR EXISTS (SELECT FROM offers WHERE item = name OFFSET 0)
            OR name IN (SELECT item FROM recipes UNION SELECT sku FROM recipes)
        )
        """,
        names=list(names),
    )
    found = defaultdict(set, {name: {name} for name in own})
    if others := [name for name in names if name not in found]:
        for name, item in db.all(
            """
            SELECT name, item FROM offers, unnest(names || offer) AS name
            WHERE names IS NOT NULL AND item <> '' AND name = ANY(:others)
              AND (names && CAST(:others AS text[]) OR offer = ANY(:others))
            """,
            others=others,
        ):
            found[name].add(item)
    return dict(found)


def near_skus(db: Transaction, names: Collection[str]) -> dict[str, list[str]]:
    """For each name, the SKUs that differ only in letter case, look-alikes or leading zeros."""
    return _near(db, _AMONG_SKUS, names)


def near_offers(
    db: Transaction, names: Collection[str], channel: str | None = None
) -> dict[str, list[str]]:
    """The same among the offers of a channel, or of all."""
    return _near(db, _AMONG_OFFERS, names, channel=channel)


def near_misses(db: Transaction, names: Collection[str]) -> dict[str, list[str]]:
    """The same among both."""
    skus, offers = near_skus(db, names), near_offers(db, names)
    return {name: sorted({*skus[name], *offers[name]}) for name in names}


def _near(
    db: Transaction, query: str, names: Collection[str], **parameters: object
) -> dict[str, list[str]]:
    near: dict[str, list[str]] = {name: [] for name in names}
    twins = json.dumps({letter: _twins(letter) for letter in set("".join(names))})
    for name, spelt in db.all(query, names=list(near), twins=twins, **parameters) if near else ():
        near[name].append(spelt)
    return near


def _twins(letter: str) -> str:
    small = next((alike for alike in _LOOK_ALIKES if letter.lower() in alike), letter.lower())
    return "".join({letter, *small, *small.upper()})
