"""Takes rows of goods by their layout, whether they come from a sheet, JSON or SQL."""

from collections.abc import Callable, Sequence
from operator import itemgetter

from app.sources.formats.cells import Cells, Fault, as_sku, as_warehouse
from app.sources.formats.collector import Collector
from app.sources.formats.layout import Layout
from app.sources.formats.quantities import as_quantity, estimate

_MEANINGS: dict[str, Callable[[object], object]] = {
    "sku": as_sku,
    "warehouse": as_warehouse,
    "quantity": estimate,
}


def columns_of(rows: Sequence[Cells]) -> Callable[[int], Cells]:
    return lambda column: list(map(itemgetter(column), rows))


def take_columns(
    collector: Collector,
    layout: Layout,
    unit: str,
    numbers: Sequence[int],
    column: Callable[[int], Cells],
    warehouses: Cells | None = None,
) -> None:
    """`column` gives the cells under a header; `warehouses` serve where no column names them."""

    def agreed(role: str, candidates: Sequence[int]) -> Cells:
        first, *others = map(column, candidates)
        meaning = _MEANINGS[role]
        for other in others:
            for number, one, another in zip(numbers, first, other, strict=True):
                if one != another and meaning(one) != meaning(another):
                    raise layout.undecided(role, candidates, f"they differ in {unit} {number}")
        return first

    collector.columns.update(layout.taken)
    collector.free_stock = layout.free_stock
    skus = agreed("sku", layout.sku)
    if layout.warehouse:
        warehouses = agreed("warehouse", layout.warehouse)
    for figures in layout.figures:
        places = [figures.warehouse] * len(skus) if figures.warehouse else warehouses
        cells = agreed("quantity", figures.columns)
        collector.take(unit, numbers, places, skus, cells)
        if figures.incoming:
            # Taken off as rows of their own, so that a "5,000" is settled like any other figure.
            stated = zip(cells, *map(column, figures.incoming), strict=True)
            corrections = [
                (numbers[at], places[at] if places else "", skus[at], -incoming)
                for at, row in enumerate(stated)
                if not isinstance(incoming := as_quantity(row[-1]), Fault)
                and incoming
                and _counts_incoming(row)
                and isinstance(as_sku(skus[at]), str)
            ]
            if corrections:
                collector.take(unit, *zip(*corrections, strict=True))


def _counts_incoming(row: Cells) -> bool:
    for thousands in (False, True):
        figures = [estimate(cell, thousands=thousands) for cell in row]
        match [figure for figure in figures if figure is not None]:
            case [free, on_hand, reserved, incoming] if free == on_hand - reserved + incoming:
                return True
    return False
