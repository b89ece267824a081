"""What is refused, unmatched, different or held: counted, in part, or row by row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from app.db.engine import Record, Transaction
from app.stock import names
from app.stock.topics import QUERIES, Topic

FIRST_ROWS = 10
_ROWS_A_FETCH = 2000


class Group(NamedTuple):
    key: dict[str, Any]
    """What its rows share, such as a channel and a reason."""
    size: int


@dataclass(frozen=True)
class Section:
    topic: Topic
    count: int
    groups: list[Group]
    rows: list[Any]
    """The first few, each a `NamedTuple` of `app.stock.topics`."""


def report(db: Transaction, first: int = FIRST_ROWS) -> list[Section]:
    """The topics that have anything to say."""
    return [found for topic in Topic if (found := section(db, topic, first)).count]


def section(db: Transaction, topic: Topic, first: int = FIRST_ROWS) -> Section:
    """With `first` 0, only the counts."""
    query, groups = QUERIES[topic], _groups(db, topic)
    rows: Sequence[Record] = ()
    if groups and first:
        found = query.first_rows or query.rows
        sql = f"SELECT {query.columns} {found} ORDER BY {query.order} LIMIT :first"
        rows = db.all(sql, first=first)
    return Section(topic, sum(group.size for group in groups), groups, _typed(db, topic, rows))


def columns(topic: Topic) -> tuple[str, ...]:
    return tuple(QUERIES[topic].row._fields)


def all_rows(db: Transaction, topic: Topic) -> Iterator[Any]:
    """Every row, in constant memory. Give the transaction `BULK_SECONDS`."""
    query = QUERIES[topic]
    sql = f"SELECT {query.columns} {query.rows} ORDER BY {query.order}"
    db.run(f"DECLARE {topic}_rows CURSOR FOR {sql}")
    while rows := db.all(f"FETCH {_ROWS_A_FETCH} FROM {topic}_rows"):
        yield from _typed(db, topic, rows)
    db.run(f"CLOSE {topic}_rows")


def _groups(db: Transaction, topic: Topic) -> list[Group]:
    query = QUERIES[topic]
    fields = ", ".join(f'"{field}"' for field in columns(topic) if field != "near_misses")
    keys = [f'"{field}"' for field in query.group_by]
    counts = query.counts or (
        f"""
        SELECT {", ".join([*keys, "count(*)"])}
        FROM (SELECT {query.columns} {query.rows}) AS _ ({fields})
        GROUP BY ({", ".join(keys)}) HAVING count(*) > 0
        """
    )
    return [
        Group(dict(zip(query.group_by, key, strict=True)), size)
        for *key, size in sorted(db.all(counts))
    ]


def _typed(db: Transaction, topic: Topic, rows: Sequence[Record]) -> list[Any]:
    shape = QUERIES[topic].row
    if "near_misses" not in shape._fields:
        return [shape(*row) for row in rows]
    typed = [shape(*row, []) for row in rows]
    if topic is Topic.UNLISTED:
        for channel, group in groupby(typed, lambda row: row.channel):
            some = list(group)
            _suggest(some, names.near_offers(db, [row.name for row in some], channel))
    else:
        _suggest(typed, names.near_skus(db, [row.name for row in typed]))
    return typed


def _suggest(rows: Sequence[Any], near: dict[str, list[str]]) -> None:
    for row in rows:
        row.near_misses.extend(near[row.name])
