"""Ozon: 100 listings a request, each answered on its own."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from app.channels import ozon_shapes as shapes
from app.channels.examination import attempt, try_reads
from app.channels.outcomes import (
    Accepted,
    ItemRefused,
    Outcome,
    Postponed,
    Unanswered,
)
from app.channels.ozon_api import TITLE, WRITE_PATH, OzonApi
from app.channels.ozon_orders import examine_filters, read_orders
from app.channels.paging import Walk
from app.channels.protocol import (
    Cursor,
    Figure,
    Finding,
    Limits,
    Offer,
    OrderLine,
    OrderQuery,
    Page,
    Warehouse,
    Warehouses,
    Written,
)
from app.channels.replies import Rejected, blame, quote, unknown_warehouse
from app.net.failures import TryAgain
from app.settings.channels import OzonSettings
from app.settings.timers import Timers

_LONGEST_OFFER = 50
_PAGE = 1000
# Three lanes at this pace take 30 of the account's 50 requests a second, so writes always fit.
_READS_PER_MINUTE = 600
# Named one by one: the list is of an older method, and a new word must not stop all writes.
_INACTIVE = ("new", "disabled", "blocked", "disabled_due_to_limit", "error")


class Ozon:
    title = TITLE

    def __init__(self, config: OzonSettings, timers: Timers) -> None:
        self._config = config
        self._api = OzonApi(config, timers)
        self.account = f"ozon:{config.client_id}"
        reads = config.reads_per_minute or _READS_PER_MINUTE
        writes = config.requests_per_minute
        self.limits = Limits(
            {"write": writes, "orders": reads, "catalogue": reads, "read_back": reads},
            batch_size=100,
            read_back_size=_PAGE,
            max_quantity=999_999,
            confirms_items=True,
        )

    def objection(self, figure: Figure) -> str | None:
        if len(figure.offer) > _LONGEST_OFFER:
            return f"Ozon takes an offer_id of up to {_LONGEST_OFFER} characters; shorten it there"
        return None

    def write(self, figures: Sequence[Figure], warehouses: Warehouses) -> Written:
        stocks = [
            {"offer_id": offer, "warehouse_id": warehouse, "stock": quantity}
            for warehouse, offer, quantity in figures
        ]
        try:
            rows = self._api.post(WRITE_PATH, {"stocks": stocks}, shapes.Answers).result
        except Rejected as rejected:
            if rejected.reply.status != 400:
                raise
            places = map(int, re.findall(r"stocks\[(\d{1,3})\]", rejected.said, re.IGNORECASE))
            named = {place: rejected.said for place in places if place < len(figures)}
            return Written(blame(len(figures), named, rejected.said))
        answers = {(row.warehouse_id, row.offer_id): _outcome(row) for row in rows}
        return Written([answers.get(figure[:2], Unanswered()) for figure in figures])

    def read_back(
        self, warehouse: Warehouse, offers: Sequence[str], cursor: Cursor | None
    ) -> Page[Figure]:
        walk = Walk.resume(cursor)
        body = {"offer_id": offers, "limit": _PAGE, "cursor": walk.token or ""}
        page = self._api.post("/v2/product/info/stocks-by-warehouse/fbs", body, shapes.Stocks)
        rows = (row for row in page.products if row.warehouse_id == warehouse.id)
        return walk.page([Figure(warehouse.id, r.offer_id, r.free_stock) for r in rows], page.token)

    def warehouses(self, cursor: Cursor | None) -> Page[Warehouse]:
        walk = Walk.resume(cursor)
        body = {"limit": 200, "cursor": walk.token or ""}
        page = self._api.post("/v2/warehouse/list", body, shapes.WarehouseRows)
        return walk.page([_warehouse(row) for row in page.warehouses], page.token)

    def catalogue(self, cursor: Cursor | None) -> Page[Offer]:
        walk = Walk.resume(cursor, lambda: [{"seen": 0, "more": False}])
        page = self._products("ALL", walk.token or "", _PAGE)
        # An empty page is the only sign of the end, so one that comes too early must not pass.
        if walk.leg["more"] and not page.items:
            raise TryAgain(f"Ozon's list of products broke off after {walk.leg['seen']:,}")
        seen = walk.leg["seen"] + len(page.items)
        walk.leg.update(seen=seen, more=len(page.items) == _PAGE and seen < page.total_items)
        offers = [Offer(row.offer_id, (row.offer_id,)) for row in page.items if not row.archived]
        return walk.page(offers, page.last_id if page.items and page.last_id else None)

    def orders(self, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
        return read_orders(self._api, query, cursor)

    def key_expiry(self) -> datetime | None:
        try:
            return self._api.post("/v1/roles", None, shapes.Key).expires_at
        except Rejected:
            return None  # Syncing does not need this method.

    def examine(self, warehouses: Warehouses) -> Iterator[Finding]:
        yield from attempt("Key", self._examine_key())
        yield from try_reads(self, warehouses, orders=self._config.orders)
        if self._config.orders:
            yield from attempt("Order filters", examine_filters(self._api))
        yield from attempt("Archive", self._examine_archive())
        for warehouse in warehouses.values():
            if remark := warehouse.route.get("remark"):
                yield Finding("warning", f"Warehouse {warehouse.id} {remark}; it is written to.")

    def _examine_key(self) -> Iterator[Finding]:
        roles = self._api.post("/v1/roles", None, shapes.Key).roles
        if any(role.writes_stock for role in roles):
            yield Finding("ok", "The key may write stock.")
        else:
            yield Finding(
                "error",
                f"No role of the key names {WRITE_PATH}, so it cannot write stock. "
                "Put a key with the role Product or Admin in api_key.",
            )

    def _examine_archive(self) -> Iterator[Finding]:
        if archived := self._products("ARCHIVED", "", 1).total_items:
            yield Finding("ok", f"Archived products take no stock and are left out: {archived:,}.")

    def _products(self, visibility: str, last_id: str, limit: int) -> shapes.ProductPage:
        body = {"filter": {"visibility": visibility}, "last_id": last_id, "limit": limit}
        return self._api.post("/v3/product/list", body, shapes.Products).result


def _outcome(answer: shapes.Answer) -> Outcome:
    if not answer.errors:
        return Accepted() if answer.updated else Unanswered()
    said = quote("; ".join(quote(error.code, error.message) for error in answer.errors))
    if "warehouse_not_found" in said.lower():
        return unknown_warehouse(TITLE, answer.warehouse_id, said)
    return Postponed() if all(map(_is_cooldown, answer.errors)) else ItemRefused(said)


def _is_cooldown(error: shapes.ItemError) -> bool:
    text = f"{error.code} {error.message}".lower()
    return "too_many_requests" in text or "updated too frequently" in text


def _warehouse(row: shapes.WarehouseRow) -> Warehouse:
    status = f'has the status "{quote(row.status)}" on Ozon'
    if row.status.lower() in _INACTIVE:
        return Warehouse(row.warehouse_id, row.name, f"It {status}, and is not active")
    remark = None if row.status.lower() == "created" else f"{status}, which stocksync does not know"
    route = {"remark": "is paused on Ozon" if row.pause_at else remark}
    return Warehouse(row.warehouse_id, row.name, route=route)
