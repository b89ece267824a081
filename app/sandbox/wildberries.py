"""The Wildberries API: stock, warehouses, cards and orders."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from app.sandbox.account import Account, Item
from app.sandbox.limiters import Bucket
from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.orders import BUYER_ADDRESS, BUYER_NAME, Order
from app.sandbox.service import Route, Site
from app.sandbox.wildberries_cards import CardQuery, Cards

_STOCKS = r"/api/v3/stocks/(?P<warehouse>\d{1,18})"
_UNNAMED_CODES = ("ProductPropertyConflict", "StoreIsProcessing")
_STATUSES = {
    "open": "new/waiting",
    "shipped": "complete/sorted",
    "cancelled": "new/declined_by_client",
    "out_of_stock": "cancel/canceled",
}


class _Stock(Struct):
    chrtId: int | None = None
    amount: Annotated[int, Meta(ge=0)] | None = None


class _Write(Struct):
    stocks: Annotated[list[_Stock], Meta(min_length=1, max_length=1000)] = []


class _StockQuery(Struct):
    chrtIds: Annotated[list[int], Meta(min_length=1, max_length=1000)]


class _OrderQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=1000)]
    next: int
    dateFrom: Annotated[int, Meta(ge=0, le=2**32)] | None = None
    dateTo: Annotated[int, Meta(ge=0, le=2**32)] | None = None


class _StatusQuery(Struct):
    orders: Annotated[list[int], Meta(min_length=1, max_length=1000)]


class Wildberries(Account):
    kind = "wildberries"
    refusal_code = "SubjectRestriction"
    controls = (*Account.controls, "add_card")

    def __init__(
        self,
        site: Site,
        number: int,
        warehouses: Sequence[int] = (700001,),
        offers: Iterable[str] = (),
        requests_per_minute: float | None = 300,
    ) -> None:
        super().__init__(site, number, warehouses, (), requests_per_minute)
        self.claims: dict[str, Any] = {"acc": 3, "s": 1 << 1 | 1 << 4, "sid": f"sandbox-{number}"}
        """What the token says besides its expiry. Changing either changes the token."""
        self.key_expires_at = datetime(2099, 1, 1, tzinfo=UTC)
        self.stores_rest_of_refused = False
        """Whether the good items of a write that got a 409 are stored."""
        self._cards = Cards(self._catalogue)
        self._units: dict[int, tuple[Order, str]] = {}
        pace = requests_per_minute or 300
        self._buckets = {name: Bucket(pace, pace / 15) for name in ("stock", "orders", "other")}
        self._buckets["catalogue"] = Bucket(80, 5)
        cards, no_cards = "/content/v2/get/cards", {"cards": [], "cursor": {"total": 0}}
        self.routes = [
            Route("PUT", _STOCKS, self._write, "write"),
            Route("POST", _STOCKS, self._read_back, "read_back", {"stocks": []}),
            Route("GET", "/api/v3/warehouses", self._list_warehouses),
            Route("POST", f"{cards}/list", partial(self._list_cards, False), "catalogue", no_cards),
            Route("POST", f"{cards}/trash", partial(self._list_cards, True), "catalogue", no_cards),
            Route("GET", "/api/v3/orders", self._list_orders, "orders", {"orders": [], "next": 0}),
            Route("GET", "/api/v3/orders/new", self._new_orders, "orders", {"orders": []}),
            Route("POST", "/api/v3/orders/status", self._statuses, "orders", {"orders": []}),
        ]
        self._cards.add(offers)

    @property
    def key(self) -> str:
        expiry = {"exp": int(self.key_expires_at.timestamp())} if self.key_expires_at else {}
        parts = ({"alg": "none"}, self.claims | expiry)
        encoded = (base64.urlsafe_b64encode(msgspec.json.encode(p)).rstrip(b"=") for p in parts)
        return f"{b'.'.join(encoded).decode()}.sandbox-wb-{self.number}-{self._key_number}"

    def list_offers(self, skus: Sequence[str]) -> None:
        with self.lock:
            self._cards.add(skus)

    def add_card(self, article: str, barcodes: Mapping[str, str]) -> list[str]:
        """A card with a barcode for each size. Returns its SKUs, each "article/size"."""
        with self.lock:
            return self._cards.add_sized(article, barcodes)

    def delist(self, sku: str) -> None:
        with self.lock:
            self._cards.remove(self._listed(sku))

    def archive(self, sku: str) -> None:
        with self.lock:
            self._cards.articles.archived.add(self._cards.article(self._listed(sku)))

    def offer(self, sku: str) -> str:
        return str(self._catalogue.number(sku))

    def owns(self, request: Request) -> bool:
        return f".sandbox-wb-{self.number}-" in request.headers.get("Authorization", "")

    def error(self, status: int, message: str) -> Response:
        if status in (401, 402, 429) or status >= 500:
            return json_response({"title": message, "detail": message, "status": status}, status)
        code = {400: "IncorrectRequestBody", 403: "AccessDenied", 404: "NotFound"}.get(status, "")
        return json_response({"code": code, "message": message}, status)

    def too_many(self, wait_seconds: float) -> Response:
        response = self.error(429, "too many requests")
        response.headers["X-Ratelimit-Retry"] = str(math.ceil(wait_seconds))
        return response

    def settle(self, request: Request, response: Response) -> None:
        super().settle(request, response)
        if response.status != 429:
            if 400 <= response.status < 500 and request.lane != "catalogue":
                self._bucket(request).fine(9)
            response.headers["X-Ratelimit-Remaining"] = str(self._bucket(request).remaining)

    def _credentials(self) -> dict[str, Any]:
        return {"token": self.key}

    def _bucket(self, request: Request) -> Bucket:
        return self._buckets.get(request.lane, self._buckets["stock"])

    def _check(self, request: Request) -> None:
        if request.headers["Authorization"] != self.key or not self._key_works:
            raise Refusal(self.error(401, "token problem; token is not valid"))
        category = 1 << (1 if request.lane == "catalogue" else 4)
        read_only = request.lane == "write" and self.claims["s"] & 1 << 30
        if not self.claims["s"] & category or read_only or request.lane in self.denied_lanes:
            raise Refusal(self.error(401, "token scope not allowed"))
        self._spend(self._bucket(request))

    def _items(self, request: Request) -> list[Item]:
        """A row with a misspelt field is passed over in silence, as on Wildberries."""
        warehouse, name = int(request.parts["warehouse"]), self._catalogue.name
        return [
            Item(name(row.chrtId) or str(row.chrtId), warehouse, row.amount)
            for row in self.parse(request.body, _Write).stocks
            if row.chrtId is not None and row.amount is not None
        ]

    def _warehouse(self, request: Request) -> int:
        if not self._is_open(warehouse := int(request.parts["warehouse"])):
            raise Refusal(self.error(404, "Not found"))
        return warehouse

    def _write(self, request: Request) -> Response:
        self._warehouse(request)
        items = self._items(request)
        if len({item.sku for item in items}) < len(items):
            return self.error(400, "A chrtId is given twice")
        bad = {item: code for item in items if (code := self._objection(item))}
        if not bad or self.stores_rest_of_refused:
            self._store(item for item in items if item not in bad)
        errors: dict[str, Any] = {code: {"code": code, "message": code} for code in bad.values()}
        for (sku, _, amount), code in bad.items():
            if code not in _UNNAMED_CODES:
                chrt_id = int(self.offer(sku) if self._catalogue.knows(sku) else sku)
                row = {"sku": "", "chrtId": chrt_id, "amount": amount}
                errors[code].setdefault("data", []).append(row)
        return json_response(list(errors.values()), 409) if bad else Response(204)

    def _objection(self, item: Item) -> str | None:
        if item.sku not in self._catalogue:
            return "NotFound"
        return "UploadDataLimit" if item.quantity > 100_000 else self._refused.get(item.sku)

    def _read_back(self, request: Request) -> Any:
        skus = filter(
            None, map(self._catalogue.name, self.parse(request.body, _StockQuery).chrtIds)
        )
        rows = self._rows(self._warehouse(request), skus)
        return {"stocks": [{"chrtId": int(self.offer(sku)), "amount": n} for sku, n, _ in rows]}

    def _list_warehouses(self, request: Request) -> Any:
        usual = {"officeId": 15, "cargoType": 1, "deliveryType": 1, "isProcessing": False}
        return [
            {"id": id, "name": f"Warehouse {id}", "isDeleting": not self._is_open(id), **usual}
            for id in self.warehouses
        ]

    def _list_cards(self, trash: bool, request: Request) -> Any:
        return self._cards.page(self.parse(request.body, CardQuery), trash=trash)

    def _place(self, warehouse: int, lines: dict[str, int]) -> str:
        """One order a unit. The id is the first one's; `ship` and `cancel` act on them all."""
        order = self._orders.add(warehouse, lines, self.site.clock())
        self._units |= {id: (order, sku) for id, sku in _units(order)}
        return self._id(order)

    def _list_orders(self, request: Request) -> Any:
        query, now = self.parse(request.query, _OrderQuery), self.site.clock()
        end = now if query.dateTo is None else datetime.fromtimestamp(query.dateTo, UTC)
        start = end - timedelta(days=30)
        if query.dateFrom is not None:
            start = datetime.fromtimestamp(query.dateFrom, UTC)
        if end - start > timedelta(days=30) or now - start > timedelta(days=92):
            return self.error(400, "The period is too long, or too far back")
        orders = (o for o in self._orders.touched_since(start) if start <= o.made_at <= end)
        ids = [id for order in orders for id, _ in _units(order) if id > query.next][: query.limit]
        return {"next": ids[-1] if ids else 0, "orders": list(map(self._describe, ids))}

    def _new_orders(self, request: Request) -> Any:
        ids = (id for order in self._orders.open.values() for id, _ in _units(order))
        return {"orders": list(map(self._describe, ids))}

    def _describe(self, id: int) -> dict[str, Any]:
        order, sku = self._units[id]
        return {
            "id": id,
            "chrtId": int(self.offer(sku)),
            "article": self._cards.article(sku),
            "warehouseId": order.warehouse,
            "createdAt": order.made_at,
            "address": {"fullAddress": BUYER_ADDRESS},
            "comment": f"Ask for {BUYER_NAME}",
        }

    def _statuses(self, request: Request) -> Any:
        ids = filter(self._units.__contains__, self.parse(request.body, _StatusQuery).orders)
        return {"orders": [{"id": id, **_status(self._units[id][0])} for id in ids]}


def _units(order: Order) -> Iterable[tuple[int, str]]:
    return enumerate((sku for sku, n in order.lines.items() for _ in range(n)), order.number)


def _status(order: Order) -> dict[str, str]:
    on_its_way = order.shipped_at and order.state != "shipped"
    usual = "complete/canceled_by_client" if on_its_way else _STATUSES[order.state]
    supplier, _, wildberries = (order.status or usual).partition("/")
    return {"supplierStatus": supplier, "wbStatus": wildberries or "waiting"}
