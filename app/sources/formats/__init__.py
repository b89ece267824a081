"""Stock files and records of every format, read by one set of rules."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal, InvalidOperation
from pathlib import Path
from zoneinfo import ZoneInfo

from app.settings.sources import Columns
from app.sources.read import Read, Skipped, Unreadable

MOSCOW = ZoneInfo("Europe/Moscow")
_HEADERS = {
    "sku": ("артикул", "offer_id", "sku", "код"),
    "quantity": ("доступно", "free", "available", "остаток", "количество", "quantity"),
    "warehouse": ("склад", "warehouse"),
}


class Tally:
    """Gathers one read from one or several parts."""

    def __init__(self, columns: Columns, *, as_of: datetime, timezone: tzinfo = MOSCOW) -> None:
        self._columns = columns
        self._as_of = as_of
        self._sums: dict[tuple[str, str], Decimal | int | None] = {}
        self._skipped: list[Skipped] = []

    def add_file(self, path: Path, *, items: str | None = None) -> int:
        text = path.read_text(self._columns.encoding or "utf-8-sig")
        if not text.lstrip().startswith(("[", "{")):
            header, *rows = [row for _, row in records(path, encoding=self._columns.encoding)] or [
                []
            ]
            return self.add_table(header, rows)
        try:
            body = json.loads(text)
        except ValueError as error:
            raise Unreadable(f"The JSON is truncated or damaged: {error}") from None
        for key in items.split(".") if items else ():
            body = body[key]
        if isinstance(body, dict):
            body = next((value for value in body.values() if isinstance(value, list)), [])
        return self.add_records(body)

    def add_records(self, records: Iterable[Mapping[str, object]]) -> int:
        held = list(records)
        header = list(held[0]) if held else []
        return self.add_table(header, ([record.get(key) for key in header] for record in held))

    def add_table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
        names = [name.casefold() for name in header]
        at = {}
        for role, usual in _HEADERS.items():
            option = getattr(self._columns, role)
            wanted = [option.casefold()] if option else usual
            at[role] = next((names.index(name) for name in wanted if name in names), None)
        count = 0
        for count, row in enumerate(rows, 1):
            if at["sku"] is None or at["quantity"] is None:
                raise Unreadable(f"No SKU or quantity column among: {', '.join(header)}.")
            warehouse = "" if at["warehouse"] is None else str(row[at["warehouse"]] or "")
            sku, cell = str(row[at["sku"]]), str(row[at["quantity"]])
            try:
                self.add(warehouse, sku, Decimal(cell or 0))
            except InvalidOperation:
                self.skip(f"row {count}", sku, f"{cell} is not a number", warehouse)
        return count

    def add(self, warehouse: str, sku: str, quantity: Decimal | int | None) -> None:
        before = self._sums.get((warehouse, sku), 0)
        unknown = before is None or quantity is None
        self._sums[warehouse, sku] = None if unknown else (before or 0) + (quantity or 0)

    def skip(self, place: str, sku: str | None, reason: str, warehouse: str = "") -> None:
        self._skipped.append(Skipped(place, sku, reason))
        if sku:
            self.add(warehouse, sku, None)

    def finish(self) -> Read:
        if all(total is None for total in self._sums.values()):
            raise Unreadable("There are no rows of stock.")
        rows = [
            (warehouse, sku, None if total is None else max(0, math.floor(total)))
            for (warehouse, sku), total in self._sums.items()
        ]
        return Read(self._as_of, "full", rows, self._skipped[:100], len(self._skipped))


def read_file(path: Path, columns: Columns, *, as_of: datetime, timezone: tzinfo = MOSCOW) -> Read:
    tally = Tally(columns, as_of=as_of, timezone=timezone)
    tally.add_file(path)
    return tally.finish()


def describe(path: Path, timezone: tzinfo) -> tuple[datetime | None, bool]:
    return None, False


def records(path: Path, *, encoding: str | None = None) -> Iterator[tuple[int, list[str]]]:
    lines = path.read_text(encoding or "utf-8-sig").splitlines()
    separator = max(";,\t", key="".join(lines[:1]).count)
    for number, row in enumerate(csv.reader(lines, delimiter=separator), 1):
        if any(cells := [cell.strip() for cell in row]):
            yield number, cells


def is_sku_header(text: str) -> bool:
    return text.strip().casefold() in _HEADERS["sku"]
