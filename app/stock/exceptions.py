"""Reads a warehouse's table of SKUs that have rules of their own."""

import re
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from app.errors import ConfigError, Problem
from app.settings.channels import Rules
from app.sources import formats


def read(path: Path) -> dict[str, Rules]:
    """An empty cell leaves the warehouse's own rule in force. Raises `ConfigError`."""
    try:
        return _parse(path)
    except OSError as error:
        raise ConfigError(f"The exceptions in {path} cannot be read: {error.strerror}.") from None
    except Problem as problem:
        raise ConfigError(f"The exceptions in {path} cannot be used: {problem}") from None


def _parse(path: Path) -> dict[str, Rules]:
    rows = formats.records(path)
    header = next((cells for _, cells in rows if any(map(formats.is_sku_header, cells))), None)
    known = ", ".join(Rules.model_fields)
    if header is None:
        raise Problem(f"no row has the header sku, followed by any of: {known}.")
    sku_at = next(at for at, cell in enumerate(header) if formats.is_sku_header(cell))
    names = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in header]
    rule_at = {name: at for at, name in enumerate(names) if name in Rules.model_fields}
    for name in set(names) - set(rule_at):
        # Other columns, such as a title, are welcome. A misspelt rule would silently not apply.
        for rule in get_close_matches(name, Rules.model_fields, 1, cutoff=0.8):
            raise Problem(f'the column "{name}" is no rule. Did you mean "{rule}"?')
    if not rule_at:
        raise Problem(f"its columns are {', '.join(header)}, and none is a rule ({known}).")

    table: dict[str, Rules] = {}
    for number, row in rows:
        cells = row + [""] * (len(header) - len(row))
        given = {name: _number(cells[at]) for name, at in rule_at.items() if cells[at]}
        if not given:
            continue
        try:
            rules = Rules.model_validate(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            wanted = "from 0 to 100" if name == "percent" else "in plain digits, like 1200"
            raise Problem(
                f'row {number}: {name} is "{cells[rule_at[name]]}". Write a whole number {wanted}.'
            ) from None
        if not cells[sku_at]:
            raise Problem(f"row {number} has rules but no SKU.")
        if table.setdefault(cells[sku_at], rules) != rules:
            raise Problem(f'row {number}: "{cells[sku_at]}" stands twice, with different rules.')
    return table


def _number(cell: str) -> str:
    """Three zeros after a point may be a thousand, so such a cell is left to be refused."""
    return re.sub(r"\s|%$|[.,]0{1,2}$", "", cell).replace(".", ",")
