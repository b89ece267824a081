"""Asks for the source, shows what it gives, and asks what that means."""

from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.checks import sources
from app.cli.findings import print_finding
from app.cli.interview import places
from app.cli.interview.asking import Asker, unquoted
from app.cli.interview.mends import ask_mend
from app.cli.output import busy, print_table
from app.errors import ConfigError, Problem
from app.settings.sources import (
    BaseSource,
    FileSource,
    HttpSource,
    MoySkladSource,
    SourceSettings,
    SqlSource,
)
from app.settings.timers import Timers
from app.settings.values import parse_duration, span, write_duration
from app.settings.writing import Table
from app.setup.draft import Draft
from app.sources.formats.wording import listed, quoted
from app.sources.read import Read

_MODELS: dict[str, type[SourceSettings]] = {
    "file": FileSource,
    "http": HttpSource,
    "sql": SqlSource,
    "moysklad": MoySkladSource,
}
_NAMES = {"file": "export", "http": "wms", "sql": "database", "moysklad": "moysklad"}
_COLUMN_FLAGS = ("sku", "quantity", "warehouse", "sheet", "encoding", "items")
_ROWS_SHOWN = 5

_PLACES = """\
Give one of:
  a file or a pattern   exports/stock.xlsx, exports/*.csv
  a web address         https://wms.example/stock
  a database            postgresql://reader@host/warehouse
  the word              moysklad"""
_FIGURES = {
    "on_hand": "What is on the shelf: it falls when an order is shipped",
    "free": "What is free to sell: it falls when a marketplace order is made",
}
_LAGS = {
    "on_hand": {
        "next 10:00": "By 10:00 the next morning",
        "8h": "Within 8 hours",
        "15m": "At once, as each parcel leaves",
    },
    "free": {"15m": "Within 15 minutes", "2h": "Within 2 hours"},
}
_LAG_QUESTIONS = {
    "on_hand": "When is a shipment booked there? If in doubt, say the later.",
    "free": "When is a new order reserved there? If in doubt, say the later.",
}


class Source(NamedTuple):
    name: str
    warehouses: list[str]


def ask_source(ask: Asker, draft: Draft, sandbox: str | None) -> Source:
    ask.topic("The stock")
    ask.explain(_PLACES)
    table, read = _ask_until_read(ask, draft, sandbox)
    draft.keep_keys(table)
    _ask_meaning(ask, draft, table, read)
    if table["kind"] in ("file", "http"):
        ask.until_right(lambda: _ask_renewal(ask, draft, table))
    for finding in sources.judge(read, _parsed(draft, table)):
        print_finding(finding)
    name = _NAMES[table["kind"]]
    draft.tables["sources"] = {name: table}
    return Source(name, sorted(sources.warehouses_of(read)))


def given_shelves(ask: Asker, source: Source) -> list[str]:
    given = list(dict.fromkeys(ask.given("from_") or ()))
    if unknown := [name for name in given if name not in source.warehouses]:
        has = listed(source.warehouses)
        ask.complain(ConfigError(f"The source has no warehouse {listed(unknown)}. It has: {has}."))
        return []
    return given


def ask_shelves(ask: Asker, source: Source, target: str) -> list[str]:
    """The source's warehouses that `target` sells from; none where there is no choice."""
    if len(source.warehouses) < 2:
        return []
    if not ask.interactive:
        raise ConfigError(
            f"The source has several warehouses: {listed(source.warehouses)}. "
            "Name each one to add up with --from."
        )
    question = f"Which of the source's warehouses does {target} sell from? They are added up."
    return ask.choose_some(question, {name: quoted(name) for name in source.warehouses}, "")


def _parsed(draft: Draft, table: Table) -> SourceSettings:
    return draft.parse(_MODELS[table["kind"]], table)


def _ask_until_read(ask: Asker, draft: Draft, sandbox: str | None) -> tuple[Table, Read]:
    while True:
        table = ask.until_right(lambda: places.ask_place(ask, draft.path.parent, sandbox))
        table |= {name: value for name in _COLUMN_FLAGS if (value := ask.given(name))}
        while read := _read(ask, draft, table):
            _show(read)
            if ask.confirm(
                "Is that the stock, with the SKUs that the marketplaces use?", default=True
            ):
                return table, read
            if not _ask_columns(ask, table, read):
                break


def _read(ask: Asker, draft: Draft, table: Table) -> Read | None:
    """None if the place itself is wrong."""
    while True:
        try:
            with busy("Reading the stock"):
                timezone = ZoneInfo(draft.tables["timezone"])
                return sources.read_afresh(_parsed(draft, table), timezone, Timers())
        except Problem as problem:
            if not ask_mend(ask, table, problem):
                return None


def _show(read: Read) -> None:
    first = islice(read.known_rows(), _ROWS_SHOWN)
    rows = [(sku, quantity, place) for place, sku, quantity in first]
    placed = any(place for *_, place in rows)
    print_table(["SKU", "Quantity", "Warehouse" if placed else ""], rows)
    for finding in sources.describe(read):
        print_finding(finding)


def _ask_columns(ask: Asker, table: Table, read: Read) -> bool:
    """Whether anything has changed."""
    if table["kind"] == "moysklad":
        fields = {name: name for name in ("article", "code", "externalCode", "barcode")}
        table["sku"] = ask.choose("", "Which field holds the SKU?", fields, "article")
        return True
    ask.explain("Name the right columns, or leave them as they are to give another place.")
    changed = {
        role: header
        for role in ("sku", "quantity", "warehouse")
        if (header := unquoted(ask.text("", f"The {role} column", read.columns.get(role, ""))))
        != read.columns.get(role, "")
    }
    table |= changed
    return bool(changed)


def _ask_meaning(ask: Asker, draft: Draft, table: Table, read: Read) -> None:
    usual = "free" if read.free_stock else "on_hand"
    figure = table["figure"] = ask.choose("figure", "What does the quantity mean?", _FIGURES, usual)
    lags = _LAGS[figure] | {"": "Something else"}

    def ask_lag() -> str:
        lag = ask.choose("order_lag", _LAG_QUESTIONS[figure], lags, next(iter(lags)))
        lag = lag or unquoted(ask.text("", 'A wait like 3h, or a time like "next 12:00"'))
        draft.parse(BaseSource, {"order_lag": lag})
        return lag

    table["order_lag"] = ask.until_right(ask_lag)


def _ask_renewal(ask: Asker, draft: Draft, table: Table) -> None:
    question, usual = "How often is the export renewed (like 15m, 1h or 1d)", "1h"
    if isinstance(config := _parsed(draft, table), HttpSource):
        question = "Is it live, or an export that is renewed (live, or like 15m, 1h or 1d)"
        usual = usual if places.looks_like_a_file(config.url) else "live"
    answer = ask.text("export_every", question, usual)
    if answer.lower() == "live" and table["kind"] == "http":
        return
    try:
        every = parse_duration(answer)
    except ValueError as error:
        raise ConfigError(f"{error}.") from None
    grace = min(max(every, span("10m")), span("2h"))
    export = {
        "kind": "file",
        "alert_after": write_duration(every + grace),
        "max_age": write_duration(max(2 * every, span("1d"))),
    }
    _parsed(draft, table | export)
    table |= export
