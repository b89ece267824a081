"""Records whose keys act as headers. A column's setting may be a dotted path into a record."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from app.sources.formats import headers, limits
from app.sources.formats.cells import Cells
from app.sources.formats.collector import Collector
from app.sources.formats.columns import take_columns
from app.sources.formats.layout import Layout
from app.sources.formats.wording import quoted, setting
from app.sources.read import Mend, Unreadable

_USUAL = headers.SKU | headers.QUANTITY | headers.WAREHOUSE


class Mappings:
    """Reads every batch and page of one read by the same keys."""

    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        options = collector.options
        named = (options.sku, options.quantity, options.warehouse)
        self._paths = [option for option in named if option and "." in option]
        self._keys: dict[str, None] = {}
        self._layout: Layout | None = None
        self._count = 0

    def take(self, records: Sequence[Any]) -> int:
        if set(map(type, records)) - {dict}:
            records = [record if isinstance(record, dict) else {} for record in records]

        def values(key: str) -> Cells:
            if key in self._paths:
                return [_follow(record, key) for record in records]
            try:
                return list(map(itemgetter(key), records))
            except KeyError:
                return [record.get(key) for record in records]

        return self.take_values(len(records), records, values)

    def take_values(
        self, count: int, keys: Sequence[Collection[str]], values: Callable[[str], Cells]
    ) -> int:
        """Takes `count` records that have such `keys`, given a key's `values` in them."""
        if count:
            layout, known = self._lay_out(keys), list(self._keys)
            numbers = range(self._count + 1, self._count + count + 1)
            self._count += count
            take_columns(self._collector, layout, "record", numbers, lambda at: values(known[at]))
        return count

    def _lay_out(self, records: Sequence[Collection[str]]) -> Layout:
        before = self._layout
        if before and set().union(*records) <= self._keys.keys():
            return before
        for key in dict.fromkeys(chain.from_iterable(records)):
            if len(self._keys) < limits.COLUMNS or headers.key(str(key)) in _USUAL:
                self._keys[key] = None
        for path in self._paths:
            if any(path.partition(".")[0] in record for record in records):
                self._keys[path] = None
        self._layout = Layout([(str(key),) for key in self._keys], self._collector.options)
        for role in ("sku", "quantity"):
            if before and (earlier := before.taken[role]) != (later := self._layout.taken[role]):
                raise Unreadable(
                    f"The first {self._count:,} records have {quoted(earlier)}, and later ones "
                    f"{quoted(later)}.",
                    Mend(role, f"Choose one with {setting(role, later)}.", [earlier, later]),
                )
        return self._layout


def _follow(value: Any, path: str) -> object:
    """None where the path leads nowhere. A key may itself hold a dot."""
    if path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value
