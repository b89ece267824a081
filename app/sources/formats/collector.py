"""Where every format's cells end up, and become figures or skipped rows."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import cast

from app.channels.paging import batches
from app.settings.sources import Columns
from app.sources.formats import limits
from app.sources.formats.cells import Cells, Fault, as_sku, as_skus, as_warehouses
from app.sources.formats.quantities import (
    Figure,
    Notation,
    Telling,
    Unsure,
    as_quantities,
    as_quantity,
)
from app.sources.formats.spool import Item, Spool
from app.sources.formats.totals import Totals
from app.sources.formats.wording import setting, skipped_row
from app.sources.read import Mend, Read, Skipped, Unreadable

BATCH_ROWS = 600
"""Rules take a column at a time, in batches too small to wake the garbage collector."""

_SKIPPED_KEPT = 1_000
_SEVERAL_ROWS = "several rows"


class Collector:
    def __init__(self, options: Columns, as_of: datetime) -> None:
        self.options = options
        self.as_of = as_of
        self.changes_only = False
        self.free_stock = False
        self.columns: dict[str, str] = {}
        self.shared_sku_mend = ""
        """What to do about offers that share a SKU."""
        self._totals = Totals()
        self._notation = Notation()
        self._unsure: Spool[tuple[str, str, str, Unsure]] = Spool()
        self._skipped: list[Skipped] = []
        self._skipped_count = 0
        self._rows = 0

    def take(
        self, unit: str, numbers: Sequence[int], warehouses: Cells | None, skus: Cells, cells: Cells
    ) -> None:
        """Takes columns of raw cells. A row stands at its `unit` and number, such as row 12."""
        self._count(len(skus))
        names = as_skus(skus)
        places = [""] * len(skus) if warehouses is None else as_warehouses(warehouses)
        quantities = as_quantities(cells)
        if _all_usable(names, places, quantities):
            self._totals.add(cast("list[str]", places), cast("list[str]", names), quantities)
            return
        known: list[tuple[str, str, Figure | None]] = []
        unsure = []
        for number, warehouse, sku, quantity in zip(
            numbers, places, names, quantities, strict=True
        ):
            if isinstance(quantity, Telling):
                self._notation.learn(quantity)
                quantity = quantity.figure
            if isinstance(sku, Fault):
                self._report(f"{unit} {number}", None, f"the SKU {sku.reason}")
            elif isinstance(warehouse, Fault):
                self._report(f"{unit} {number}", sku, f"the warehouse {warehouse.reason}")
                self._totals.doubt(sku)
                known.append(("", sku, None))
            elif isinstance(quantity, Fault):
                self._report(f"{unit} {number}", sku, f"the quantity {quantity.reason}")
                known.append((warehouse, sku, None))
            elif isinstance(quantity, Unsure):
                unsure.append((f"{unit} {number}", warehouse, sku, quantity))
            else:
                known.append((warehouse, sku, quantity))
        if known:
            self._totals.add(*zip(*known, strict=True))
        if unsure:
            self._unsure.put(unsure)

    def skip(self, place: str, sku: object, reason: str, warehouse: object) -> None:
        """The SKU becomes unknown: in that warehouse, or in all if that is a Fault."""
        self._count(1)
        name, (where,) = as_sku(sku), as_warehouses([warehouse])
        if isinstance(name, Fault):
            self._report(place, None, reason)
            return
        self._report(place, name, reason)
        if isinstance(where, Fault):
            self._totals.doubt(name)
            where = ""
        self._totals.add([where], [name], [None])

    def claim(self, skus: Cells) -> None:
        """Each belongs to one offer; a SKU that two offers claim is skipped."""
        self._totals.claim([sku for sku in as_skus(skus) if isinstance(sku, str)])

    def learn(self, cell: object) -> None:
        """Lets a figure that is not stock, such as a total, show what a comma means."""
        if isinstance(quantity := as_quantity(cell), Telling):
            self._notation.learn(quantity)

    def finish(self) -> Read:
        self._settle_unsure()
        rows = self._totals.settle(
            lambda sku, reason: self._report(_SEVERAL_ROWS, sku, reason + self.shared_sku_mend)
        )
        if not self._totals.any_known and not self.changes_only:
            raise self._no_rows()
        return Read(
            as_of=self.as_of,
            coverage="changes" if self.changes_only else "full",
            rows=rows,
            skipped=self._skipped,
            skipped_count=self._skipped_count,
            columns=self.columns,
            free_stock=self.free_stock,
        )

    def _settle_unsure(self) -> None:
        for batch in batched(self._unsure):
            settled: list[tuple[str, str, Figure | None]] = []
            for place, warehouse, sku, unsure in batch:
                figure = self._notation.settle(unsure)
                if isinstance(figure, Fault):
                    self._report(place, sku, f"the quantity {figure.reason}")
                settled.append((warehouse, sku, None if isinstance(figure, Fault) else figure))
            self._totals.add(*zip(*settled, strict=True))

    def _count(self, rows: int) -> None:
        self._rows += rows
        limits.check_count(self._rows, limits.ROWS, "rows")

    def _report(self, place: str, sku: str | None, reason: str) -> None:
        self._skipped_count += 1
        if len(self._skipped) < _SKIPPED_KEPT:
            self._skipped.append(Skipped(place, sku, reason))

    def _no_rows(self) -> Unreadable:
        if not (examples := self._skipped[:5]):
            return Unreadable(
                "There are no rows of stock: the export is empty, or has only a header. "
                "Check its filter, and export it again."
            )
        cause = f"There are no rows of stock that can be used; {self._skipped_count:,} skipped:"
        shared = self.shared_sku_mend and any(row.place == _SEVERAL_ROWS for row in examples)
        advice = (
            "If a wrong column was taken, name the right one with "
            f"{setting('quantity', 'HEADER')}; likewise sku."
        )
        return Unreadable(
            "\n  ".join([cause, *map(skipped_row, examples)]),
            Mend("sku" if shared else "quantity", advice),
        )


def _all_usable(skus: Cells, warehouses: Cells, quantities: Cells) -> bool:
    """Joining and adding are the quickest way to learn that columns hold only texts and figures."""
    try:
        "".join(skus), "".join(warehouses), sum(quantities)
    except TypeError:
        return False
    return True


def batched(items: Iterable[Item], size: int = BATCH_ROWS) -> Iterator[list[Item]]:
    return batches(items, size)
