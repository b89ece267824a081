"""Which columns hold the SKU, the warehouse and the quantity."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.settings.sources import Columns
from app.sources.formats import headers
from app.sources.formats.headers import key, spelling
from app.sources.formats.wording import listed, quoted, setting
from app.sources.read import Mend, Unreadable

Labels = tuple[str, ...]
"""The header of one column, from its top row down."""

_NOUNS = {"sku": "SKU", "quantity": "quantity", "warehouse": "warehouse"}


class NoColumn(Unreadable):
    """These headers are not a stock table's."""


@dataclass(frozen=True)
class Figures:
    """Where the quantity of one warehouse, or of the row's own, stands."""

    columns: Sequence[int]
    warehouse: str | None
    incoming: tuple[int, int, int] | None
    """MoySklad's Остаток, Резерв and Ожидание, where the quantity is its Доступно."""


class Layout:
    """Each role has a list of columns: equally good candidates, which must agree in every row."""

    def __init__(self, labels: Sequence[Labels], options: Columns) -> None:
        self.labels = labels
        self.sku = (
            self._named(options.sku) if options.sku else self._best(self._ranked(headers.SKU))
        )
        if not self.sku:
            raise self._missing("sku", options.sku)
        self.figures = self._find_figures(options.quantity)
        if not self.figures:
            raise self._missing("quantity", options.quantity)
        self.quantity = [figures.columns[0] for figures in self.figures]
        self.warehouse = self._find_warehouse(options.warehouse)

    @cached_property
    def taken(self) -> dict[str, str]:
        roles = {"sku": self.sku[:1], "quantity": self.quantity, "warehouse": self.warehouse[:1]}
        return {role: ", ".join(map(self.title, at)) for role, at in roles.items() if at}

    @cached_property
    def free_stock(self) -> bool:
        return all(any(map(headers.is_free_stock, self.labels[at])) for at in self.quantity)

    def title(self, column: int) -> str:
        return " / ".join(self.labels[column])

    def undecided(self, role: str, columns: Sequence[int], detail: str) -> Unreadable:
        titles = list(map(self.title, columns))
        choose = (
            "Choose one" if len(set(titles)) > 1 else "Give them different headers, and choose one"
        )
        return Unreadable(
            f"Several columns may hold the {_NOUNS[role]}: {listed(titles)}; {detail}. "
            f"The headers are {listed(self._titles)}.",
            Mend(role, f"{choose} with {setting(role, titles[0])}.", self._titles),
        )

    def _missing(self, role: str, option: str | None) -> NoColumn:
        problem = f"is headed {quoted(option)}" if option else "has a usual header"
        return NoColumn(
            f"No {_NOUNS[role]} column {problem}. The headers are {listed(self._titles)}.",
            Mend(role, f"Name the column with {setting(role, 'HEADER')}.", self._titles),
        )

    @property
    def _titles(self) -> list[str]:
        return list(map(self.title, range(len(self.labels))))

    def _named(self, option: str) -> list[int]:
        """The closest match wins, so that "Остаток, кг" can be told from "Остаток, шт"."""
        for form in (str.strip, spelling, key):
            for whole in (True, False):
                if found := [
                    column
                    for column, labels in enumerate(self.labels)
                    if form(option) in map(form, [self.title(column)] if whole else labels)
                    and labels
                ]:
                    return found
        return []

    def _ranked(self, ranks: Mapping[str, int]) -> dict[int, tuple[int, int]]:
        """Under "Количество", a column that also says "Остаток" beats those that do not."""
        found = (
            [ranks[key(label)] for label in labels if key(label) in ranks] for labels in self.labels
        )
        return {column: (min(its), -len(its)) for column, its in enumerate(found) if its}

    @staticmethod
    def _best(ranked: Mapping[int, tuple[int, int]]) -> list[int]:
        best = min(ranked.values(), default=None)
        return [column for column, rank in ranked.items() if rank == best]

    def _find_warehouse(self, option: str | None) -> list[int]:
        if option:
            if found := self._named(option):
                return found
            raise self._missing("warehouse", option)
        return [
            column
            for column in self._ranked(headers.WAREHOUSE)
            if column not in (*self.sku, *self.quantity)
            # A label shared with a neighbour is a banner over both, not a column's own header.
            and (
                key(self.labels[column][-1]) in headers.WAREHOUSE
                or sum(labels[:1] == self.labels[column][:1] for labels in self.labels) == 1
            )
        ]

    def _find_figures(self, option: str | None) -> list[Figures]:
        ranked = self._quantity_candidates(option)
        if not ranked:
            return [] if option else self._bare_warehouse_columns()
        by_warehouse: dict[str | None, dict[int, tuple[int, int]]] = defaultdict(dict)
        for column, rank in ranked.items():
            by_warehouse[self._banner(column)][column] = rank
        best = self._best(ranked)
        if not any(map(self._banner, best)):
            return [Figures(best, None, self._incoming(best[0]))]
        # Beside the warehouses, a column under no banner is their total. Under another banner
        # it may be one more warehouse, or goods that cannot be shipped.
        if any(len(self.labels[at]) > 1 and not self._banner(at) for at in best):
            raise self.undecided("quantity", best, "only some of them are under «Склад …»")
        chosen = {name: self._best(its) for name, its in by_warehouse.items() if name}
        return [Figures(at, name, self._incoming(at[0])) for name, at in chosen.items()]

    def _quantity_candidates(self, option: str | None) -> dict[int, tuple[int, int]]:
        ranked = self._ranked(headers.QUANTITY)
        if option:
            ranked = {column: ranked.get(column, (2, 0)) for column in self._named(option)}
        stock = {
            at: rank for at, rank in ranked.items() if not self._says(at, headers.is_not_stock)
        }
        parts = {at: rank for at, rank in stock.items() if not self._says(at, headers.is_total)}
        if parts and any(map(self._banner, parts)):
            return parts
        # "Всего / Доступно" beside "Сейчас / Доступно" counts goods that have not come yet.
        if parts and min(parts.values()) == min(stock.values()):
            return parts
        return stock or (ranked if option else {})

    def _bare_warehouse_columns(self) -> list[Figures]:
        """One such header alone is more likely a name or a number, like "Склад отгрузки"."""
        found = [
            Figures([column], labels[-1], None)
            for column, labels in enumerate(self.labels)
            if labels
            and headers.names_a_warehouse(labels[-1])
            and not labels[-1].isascii()
            and not self._says(column, headers.is_not_stock)
            and not self._says(column, headers.is_total)
        ]
        return found if len(found) > 1 else []

    def _says(self, column: int, test: Callable[[str], bool]) -> bool:
        return any(map(test, self.labels[column]))

    def _banner(self, column: int) -> str | None:
        labels = self.labels[column]
        return next(filter(headers.names_a_warehouse, labels), None) if labels[1:] else None

    def _incoming(self, column: int) -> tuple[int, int, int] | None:
        *above, own = self.labels[column]
        beside = {
            key(labels[-1]): at
            for at, labels in enumerate(self.labels)
            if labels and list(labels[:-1]) == above
        }
        if key(own) == "доступно" and {"остаток", "резерв", "ожидание"} <= beside.keys():
            return beside["остаток"], beside["резерв"], beside["ожидание"]
        return None
