"""Exact sums by warehouse and SKU, in bounded memory."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import repeat
from typing import Any, cast
from zlib import crc32

from app.sources.formats import limits
from app.sources.formats.quantities import LARGEST, Figure
from app.sources.formats.spool import Spool
from app.sources.read import Block, Blocks

_BYTES_IN_MEMORY = 32 * limits.MB
_BYTES_PER_SUM = 200
_SHELVES = 128

_Sums = dict[str, Figure | None]

# Not a name that a warehouse can have. Under it stands the number of offers that claim a SKU,
# or None for a SKU in doubt; anything but one claim makes the SKU unknown in every warehouse.
_CLAIMS = "\0"


class Totals:
    """One unknown figure makes its sum unknown."""

    def __init__(self) -> None:
        self.any_known = False
        """Set by `settle`."""
        self._sums: dict[str, _Sums] = defaultdict(dict)
        self._bytes = 0
        self._spilled: Spool[tuple[str, _Sums]] = Spool()

    def add(
        self, warehouses: Sequence[str], skus: Sequence[str], figures: Sequence[Figure | None]
    ) -> None:
        if not skus:
            return
        held = self._held()
        if warehouses.count(warehouses[0]) == len(skus):
            self._merge(warehouses[0], skus, figures)
        else:
            self._add_each(zip(warehouses, skus, figures, strict=True))
        limits.check_count(len(self._sums), limits.WAREHOUSES, "warehouses")
        characters = len("".join(skus)) // len(skus)
        self._bytes += (self._held() - held) * (_BYTES_PER_SUM + 2 * characters)
        if self._bytes > _BYTES_IN_MEMORY:
            self._spill()

    def claim(self, skus: Sequence[str]) -> None:
        """Each is the SKU of one offer, whose figures must not be added to another's."""
        self.add([_CLAIMS] * len(skus), skus, [1] * len(skus))

    def doubt(self, sku: str) -> None:
        """A row of this SKU is lost, and its warehouse is not known."""
        self.add([_CLAIMS], [sku], [None])

    def settle(self, report: Callable[[str, str], None]) -> Blocks:
        """Rounded down and never negative. `report` gets each SKU lost here, with the reason."""
        if not self._spilled:
            return Blocks(self._round(report))
        self._spill()
        blocks: Spool[Block] = Spool()
        for shelf in range(_SHELVES):
            for warehouse, sums in self._spilled.shelf(shelf):
                self._merge(warehouse, list(sums), list(sums.values()))
            blocks.put(self._round(report))
        self._spilled = Spool()
        return Blocks(blocks)

    def _held(self) -> int:
        return sum(map(len, self._sums.values()))

    def _merge(self, warehouse: str, skus: Sequence[str], figures: Sequence[Figure | None]) -> None:
        sums = self._sums[warehouse]
        if sums.keys().isdisjoint(skus):
            expected = len(sums) + len(skus)
            sums.update(zip(skus, figures, strict=True))
            if len(sums) == expected:
                return
            sums.update(dict.fromkeys(skus, 0))  # Some SKU stands twice among them.
        self._add_each(zip(repeat(warehouse), skus, figures))

    def _add_each(self, entries: Iterable[tuple[str, str, Figure | None]]) -> None:
        for warehouse, sku, figure in entries:
            sums = self._sums[warehouse]
            before = sums.get(sku, 0)
            sums[sku] = None if before is None or figure is None else before + figure

    def _spill(self) -> None:
        """Every sum of a SKU goes to one shelf, the same in any process, which is settled alone."""
        shelves: list[dict[str, _Sums]] = [defaultdict(dict) for _ in range(_SHELVES)]
        for warehouse, sums in self._sums.items():
            for sku, figure in sums.items():
                shelves[crc32(sku.encode()) % _SHELVES][warehouse][sku] = figure
            sums.clear()
        for shelf, batch in enumerate(shelves):
            self._spilled.put(list(batch.items()), shelf)
        self._bytes = 0

    def _round(self, report: Callable[[str, str], None]) -> list[Block]:
        by_warehouse, self._sums = self._sums, defaultdict(dict)
        claims = by_warehouse.pop(_CLAIMS, {})
        unknown = [sku for sku, count in claims.items() if count != 1]
        for sku in filter(claims.get, unknown):
            report(sku, f"{claims[sku]} offers share this SKU, and a sum would overstate each")
        lost = set(unknown)
        for sums in by_warehouse.values():
            sums.update(dict.fromkeys(sums.keys() & lost))
            if not _are_whole(sums.values()):
                for sku, figure in sums.items():
                    if figure is not None and figure > LARGEST:
                        sums[sku] = None
                        report(sku, "the sum is too large to be stock")
                    elif figure is not None:
                        sums[sku] = math.floor(figure) if figure > 0 else 0
            self.any_known = self.any_known or any(f is not None for f in sums.values())
        return cast("list[Block]", list(by_warehouse.items()))


def _are_whole(figures: Collection[Any]) -> bool:
    """Whether rounding has nothing to do: a sum is an int only if all its terms are."""
    try:
        total = sum(figures)
    except TypeError:
        return False
    return isinstance(total, int) and total <= LARGEST and min(figures, default=0) >= 0
