"""`kind = "moysklad"`: the current stock of every store, with bundles worked out from it."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec

from app.settings.sources import Columns, MoySkladSource
from app.settings.timers import Timers
from app.sources.formats import Tally
from app.sources.formats.collector import batched
from app.sources.moysklad_api import Api, ReportTooLarge
from app.sources.moysklad_catalogue import Catalogue, read_stores, up_to_date
from app.sources.read import Cursor, Read

_REPORT = "report/stock/bystore/current"
_IDS_IN_A_FILTER = 150  # A request may be 8 KB long, and an id takes 37 bytes.

Figures = dict[str, Decimal | None]
"""By store. None while MoySklad is recalculating it."""


class _Line(msgspec.Struct, rename="camel", gc=False):
    assortment_id: str
    store_id: str | None


class _OnHand(_Line):
    figure: Decimal | None = msgspec.field(name="stock")


class _Free(_Line):
    figure: Decimal | None = msgspec.field(name="freeStock")


def read_stock(
    config: MoySkladSource, cursor: Cursor, now: datetime, timezone: ZoneInfo, timers: Timers
) -> Read:
    api = Api(config, timers)
    known = msgspec.convert(cursor["catalogue"], Catalogue) if cursor else None
    catalogue = up_to_date(api, known, now)
    lines = _report(api, catalogue)
    if any(line.store_id and line.store_id not in catalogue.stores for line in lines):
        catalogue.stores = read_stores(api)

    lines.sort(key=lambda line: (line.assortment_id, line.store_id or ""))
    meaning = catalogue.skus, catalogue.batches, catalogue.bundles, catalogue.stores
    digest = hashlib.sha256(msgspec.json.encode((lines, meaning), order="sorted")).hexdigest()
    following = {"digest": digest, "catalogue": msgspec.json.decode(msgspec.json.encode(catalogue))}
    if digest == cursor.get("digest"):
        return Read(now, "unchanged", cursor=following)

    stock = _by_item(lines, catalogue)
    stock |= {bundle: _assembled(parts, stock) for bundle, parts in catalogue.bundles.items()}
    tally = Tally(Columns(), as_of=now, timezone=timezone)
    _count(tally, stock, catalogue, config.sku)
    return replace(tally.finish(), cursor=following, free_stock=config.figure == "free")


def _report(api: Api, catalogue: Catalogue) -> list[_OnHand | _Free]:
    def ask(**only: str) -> list[_OnHand | _Free]:
        # Without withRecalculate, a row being recalculated is left out and looks like zero.
        query = {"include": "zeroLines", "withRecalculate": "true", **only}
        if api.config.figure == "free":
            return [*api.get(_REPORT, list[_Free], stockType="freeStock", **query)]
        return [*api.get(_REPORT, list[_OnHand], stockType="stock", **query)]

    try:
        return ask()
    except ReportTooLarge:
        # By goods and not by store, which would hide the reserves that are tied to no store.
        parts = batched([*catalogue.skus, *catalogue.batches], _IDS_IN_A_FILTER)
        return [line for part in parts for line in ask(filter=f"assortmentId={','.join(part)}")]


def _by_item(lines: list[_OnHand | _Free], catalogue: Catalogue) -> dict[str, Figures]:
    own: dict[str, Figures] = defaultdict(dict)
    in_batches: dict[str, Figures] = defaultdict(dict)
    loose: dict[str, Decimal | None] = {}
    for line in lines:
        item = catalogue.batches.get(line.assortment_id, line.assortment_id)
        if line.store_id is None:
            loose[item] = _sum(loose.get(item, Decimal()), line.figure)
        elif catalogue.stores.get(line.store_id):
            figures = (own if item == line.assortment_id else in_batches)[item]
            figures[line.store_id] = _sum(figures.get(line.store_id, Decimal()), line.figure)

    for item, figures in in_batches.items():
        for store, batches in figures.items():
            own[item][store] = _with_batches(own[item].get(store, Decimal()), batches)
    # Nothing says which store will serve a reserve tied to none, so each must be able to.
    for item, reserve in loose.items():
        taken = reserve and min(reserve, Decimal())
        own[item] = {store: _sum(figure, taken) for store, figure in own[item].items()}
    return own


def _sum(first: Decimal | None, second: Decimal | None) -> Decimal | None:
    return None if first is None or second is None else first + second


def _with_batches(own: Decimal | None, batches: Decimal | None) -> Decimal | None:
    """Whether an item's own row counts its batches is not documented; this is safe either way."""
    if own and batches and own > 0 and batches > 0:
        return max(own, batches)
    return _sum(own, batches)


def _assembled(parts: list[tuple[str, Decimal]], stock: dict[str, Figures]) -> Figures:
    needed: dict[str, Decimal] = defaultdict(Decimal)
    for item, quantity in parts:
        needed[item] += quantity
    figures: Figures = {}
    for store in {store for item in needed for store in stock.get(item, ())}:
        held = {item: stock.get(item, {}).get(store, Decimal()) for item in needed}
        known = [figure // needed[item] for item, figure in held.items() if figure is not None]
        if len(known) == len(held) or (known and min(known) <= 0):
            figures[store] = min(known)
        else:
            figures[store] = None
    return figures


def _count(tally: Tally, stock: dict[str, Figures], catalogue: Catalogue, field: str) -> None:
    uses = Counter(catalogue.skus.get(item) for item, figures in stock.items() if figures)
    for item, figures in stock.items():
        sku = catalogue.skus.get(item)
        if sku is None:
            if any(figures.values()) and item in catalogue.unnamed:
                tally.skip(f'"{catalogue.unnamed[item]}"', None, f"it has no {field} in MoySklad")
            elif any(figures.values()) and item not in catalogue.skus:
                tally.skip(f"item {item}", None, "it is not in MoySklad's list of goods")
            continue
        for store, figure in figures.items():
            warehouse = str(catalogue.stores[store])
            if uses[sku] > 1:
                tally.skip(f"item {item}", sku, f"several goods have this {field}", warehouse)
            elif figure is None:
                tally.skip(f"item {item}", sku, "MoySklad is recalculating it", warehouse)
            else:
                tally.add(warehouse, sku, figure)
