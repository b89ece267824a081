"""Exact sums by warehouse and SKU, in bounded memory."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

from app.sources.formats import limits
from app.sources.formats.quantities import Figure
from app.sources.formats.spool import Spool
from app.sources.read import Row

_BYTES_IN_MEMORY = 32 * limits.MB
_BYTES_PER_SUM = 200
_SHELVES = 128
_LARGEST = 2**62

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

    def settle(self, report: Callable[[str, str], None]) -> Iterable[Row]:
        """Rounded down and never negative. `report` gets each SKU lost here, with the reason."""
        if not self._spilled:
            return self._round(report)
        self._spill()
        rows: Spool[Row] = Spool()
        for shelf in range(_SHELVES):
            for warehouse, sums in self._spilled.shelf(shelf):
                self._merge(warehouse, list(sums), list(sums.values()))
            rows.put(self._round(report))
        self._spilled = Spool()
        return rows

    def _held(self) -> int:
        return sum(map(len, self._sums.values()))

    def _merge(self, warehouse: str, skus: Sequence[str], figures: Sequence[Figure | None]) -> None:
        sums, fresh = self._sums[warehouse], dict(zip(skus, figures, strict=True))
        if len(fresh) == len(skus) and sums.keys().isdisjoint(fresh.keys()):
            sums.update(fresh)
        else:
            self._add_each(zip(repeat(warehouse), skus, figures))

    def _add_each(self, entries: Iterable[tuple[str, str, Figure | None]]) -> None:
        for warehouse, sku, figure in entries:
            sums = self._sums[warehouse]
            before = sums.get(sku, 0)
            sums[sku] = None if before is None or figure is None else before + figure

    def _spill(self) -> None:
        """Every sum of a SKU goes to one shelf, so that a shelf can be settled alone."""
        shelves: list[dict[str, _Sums]] = [defaultdict(dict) for _ in range(_SHELVES)]
        for warehouse, sums in self._sums.items():
            for sku, figure in sums.items():
                shelves[hash(sku) % _SHELVES][warehouse][sku] = figure
            sums.clear()
        for shelf, batch in enumerate(shelves):
            self._spilled.put(list(batch.items()), shelf)
        self._bytes = 0

    def _round(self, report: Callable[[str, str], None]) -> list[Row]:
        claims = self._sums.pop(_CLAIMS, {})
        unknown = {sku for sku, count in claims.items() if count != 1}
        for sku, count in claims.items():
            if count and count > 1:
                report(sku, f"{count} offers share this SKU, and a sum would overstate each")
        rows: list[Row] = []
        while self._sums:
            warehouse = next(iter(self._sums))
            sums = self._sums.pop(warehouse)
            sums.update(dict.fromkeys(unknown & sums.keys()))
            whole = [
                figure if figure is None else math.floor(figure) if figure > 0 else 0
                for figure in sums.values()
            ]
            if max(filter(None, whole), default=0) > _LARGEST:
                for index, sku in enumerate(sums):
                    if (whole[index] or 0) > _LARGEST:
                        whole[index] = None
                        report(sku, "the sum is too large to be stock")
            self.any_known = self.any_known or any(figure is not None for figure in whole)
            rows += zip(repeat(warehouse), sums, whole)
        return rows
