"""The Ozon Seller API: stock, warehouses, catalogue, postings and roles."""

import math
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from app.sandbox.account import Account, Item
from app.sandbox.faults import Fault
from app.sandbox.limiters import Window
from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.ozon_postings import Posting, PostingList, describe, posting_number, select
from app.sandbox.ozon_requests import ProductQuery, StockQuery, WarehouseQuery, Write
from app.sandbox.service import Route, Site

_RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 409: 10, 429: 8}


class Ozon(Account):
    kind = "ozon"
    refusal_code = "PRODUCT_IS_ARCHIVED"
    controls = (*Account.controls, "split")

    def __init__(
        self,
        site: Site,
        number: int,
        warehouses: Sequence[int] = (7001,),
        offers: Iterable[str] = (),
        requests_per_minute: float | None = 80,
        item_cooldown: float | None = None,
    ) -> None:
        """`item_cooldown` is 30 seconds unless given, or none where the limits are lifted."""
        super().__init__(site, number, warehouses, offers, requests_per_minute)
        self.client_id = str(1000 + number)
        if item_cooldown is None:
            item_cooldown = 30 if requests_per_minute else 0
        self.item_cooldown = item_cooldown
        self.cooldown_per_product = False
        """Whether a write to one warehouse starts the cooldown in all."""
        self.too_soon = 0
        """Items refused for their cooldown."""
        self.key_expires_at = site.clock() + timedelta(days=90)
        self._written_at: dict[tuple[str, int], float] = {}
        self._write_limit = Window(requests_per_minute or 80, 60)
        self._overall_limit = Window(50 * max(1, self._write_limit.limit / 80), 1)
        none = partial(_page, rows=[], cursor="", limit=1)
        no_products = {"result": {"items": [], "last_id": "", "total_items": 0}}
        read_back_path = "/v2/product/info/stocks-by-warehouse/fbs"
        self.routes = [
            Route("POST", "/v2/products/stocks", self._write, "write", {"result": []}),
            Route("POST", read_back_path, self._read_back, "read_back", none("products")),
            Route("POST", "/v2/warehouse/list", self._list_warehouses, "other", none("warehouses")),
            Route("POST", "/v3/product/list", self._list_products, "catalogue", no_products),
            Route("POST", "/v4/posting/fbs/list", self._list_postings, "orders", none("postings")),
            Route("POST", "/v3/posting/fbs/get", self._get_posting, "orders", {}),
            Route("POST", "/v1/roles", self._roles, "other", {}),
        ]

    @property
    def key(self) -> str:
        return f"sandbox-ozon-key-{self.number}-{self._key_number}"

    def config(self) -> dict[str, Any]:
        return super().config() | {"item_cooldown": f"{self.item_cooldown:g}s"}

    def split(self, id: str) -> list[str]:
        """Splits a posting in two, or a single unit into one, and returns the new ids."""
        with self.lock:
            parent = self._change(id, allowed=("open",))
            self._orders.close(parent, "split")
            first = next(iter(parent.lines))
            rest = parent.lines | {first: parent.lines[first] - 1}
            children = [
                self._orders.add(parent.warehouse, lines, parent.changed_at)
                for lines in ({first: 1}, {sku: n for sku, n in rest.items() if n})
                if lines
            ]
            for child in children:
                child.parent, child.made_at = parent, parent.made_at
            return [posting_number(child) for child in children]

    def owns(self, request: Request) -> bool:
        return request.headers["Client-Id"] == self.client_id

    def error(self, status: int, message: str) -> Response:
        content = {"code": _RPC_CODES.get(status, 13), "message": message, "details": []}
        return json_response(content, status)

    def too_many(self, wait_seconds: float) -> Response:
        response = self.error(429, "You have reached request rate limit per second")
        response.headers["Retry-After"] = str(math.ceil(wait_seconds))
        return response

    def settle(self, request: Request, response: Response) -> None:
        super().settle(request, response)
        response.headers["Ratelimit-Remaining"] = str(self._overall_limit.remaining)

    _id = staticmethod(posting_number)

    def _credentials(self) -> dict[str, Any]:
        return {"client_id": self.client_id, "api_key": self.key}

    def _check(self, request: Request) -> None:
        if not request.headers.get("Client-Id", "").isdecimal():
            raise Refusal(self.error(400, "Client-Id header value should be positive integer"))
        if not self.owns(request) or request.headers["Api-Key"] != self.key:
            raise Refusal(self.error(404, "Invalid Api-Key, please contact support"))
        if not self._key_works:
            raise Refusal(self.error(403, "Api-key is deactivated, use another one"))
        if request.lane in self.denied_lanes:
            raise Refusal(self.error(403, "Api-Key is missing a required role for a method"))
        self._spend(self._overall_limit)
        if request.lane == "write":
            self._spend(self._write_limit)

    def _items(self, request: Request) -> list[Item]:
        name = self._catalogue.name
        return [
            Item(row.offer_id or name(row.product_id) or "", row.warehouse_id, row.stock)
            for row in self.parse(request.body, Write).stocks
        ]

    def _write(self, request: Request) -> Any:
        items = self._items(request)
        if len({item[:2] for item in items}) < len(items):
            return self.error(400, "Request validation error: a pair is given twice")
        for index, item in enumerate(items):
            if self._refused.get(item.sku) == "400":
                return self.error(400, "Request validation error")
            if not item.sku or self._refused.get(item.sku) == "400 named":
                return self.error(400, f"Request validation error: invalid Stocks[{index}]")
        late = request.fault is not None and request.fault.kind == "hold"
        codes = [self._objection(item) or (None if late else self._cool(item)) for item in items]
        self._store(item for item, code in zip(items, codes, strict=True) if not code)
        rows = [self._result(item, code) for item, code in zip(items, codes, strict=True)]
        match request.fault:
            case Fault(kind="missing_rows", skus=skus):
                rows = [row for row in rows if row["offer_id"] not in (skus or [items[0].sku])]
        return {"result": rows}

    def _objection(self, item: Item) -> str | None:
        if not self._is_open(item.warehouse):
            return "WAREHOUSE_NOT_FOUND"
        if item.sku not in self._catalogue:
            return "NOT_FOUND_ERROR"
        if item.sku in self._catalogue.archived:
            return "PRODUCT_IS_ARCHIVED"
        return self._refused.get(item.sku)

    def _cool(self, item: Item) -> str | None:
        """Starts the item's cooldown, or objects that it is still in one."""
        if not self.item_cooldown:
            return None
        pair, now = (item.sku, 0 if self.cooldown_per_product else item.warehouse), time.monotonic()
        if now - self._written_at.get(pair, -math.inf) < self.item_cooldown:
            self.too_soon += 1
            return "TOO_MANY_REQUESTS"
        self._written_at[pair] = now
        return None

    def _result(self, item: Item, code: str | None) -> dict[str, Any]:
        errors = []
        if code == "TOO_MANY_REQUESTS":
            errors = [{"code": code, "message": "Stock is updated too frequently"}]
        elif code:
            errors = [{"code": code, "message": code.replace("_", " ").capitalize()}]
        return {
            "offer_id": item.sku,
            "product_id": 0 if code else self._catalogue.number(item.sku),
            "warehouse_id": item.warehouse,
            "updated": not code,
            "errors": errors,
        }

    def _read_back(self, request: Request) -> Any:
        query = self.parse(request.body, StockQuery)
        rows = [
            {
                "offer_id": sku,
                "product_id": self._catalogue.number(sku),
                "warehouse_id": warehouse,
                "present": free + reserved,
                "reserved": reserved,
                "free_stock": free,
            }
            for warehouse in self.warehouses
            for sku, free, reserved in self._rows(warehouse, query.offer_id)
        ]
        return _page("products", rows, query.cursor, query.limit)

    def _list_warehouses(self, request: Request) -> Any:
        query = self.parse(request.body, WarehouseQuery)
        rows = [
            {
                "warehouse_id": warehouse,
                "name": f"Warehouse {warehouse}",
                "status": "created" if self._is_open(warehouse) else "disabled",
                "is_rfbs": False,
                "pause_at": None,
            }
            for warehouse in self.warehouses
        ]
        return _page("warehouses", rows, query.cursor, query.limit)

    def _list_products(self, request: Request) -> Any:
        query, catalogue = self.parse(request.body, ProductQuery), self._catalogue
        archived = query.filter.visibility == "ARCHIVED"
        skus = catalogue.page(int(query.last_id or 0), query.limit, archived=archived)
        items = [
            {"offer_id": s, "product_id": catalogue.number(s), "archived": archived} for s in skus
        ]
        total = len(catalogue.archived) if archived else len(catalogue) - len(catalogue.archived)
        last_id = str(catalogue.number(skus[-1])) if skus else ""
        return {"result": {"items": items, "last_id": last_id, "total_items": total}}

    def _list_postings(self, request: Request) -> Any:
        query = self.parse(request.body, PostingList)
        if query.filter.to - query.filter.since > timedelta(days=31):
            return self.error(400, "PERIOD_IS_TOO_LONG")
        orders = select(self._orders, query)
        page = orders[: query.limit]
        has_next = len(orders) > len(page)
        cursor = str(page[-1].number) if has_next else ""
        return {"postings": list(map(describe, page)), "cursor": cursor, "has_next": has_next}

    def _get_posting(self, request: Request) -> Any:
        order = self._find(self.parse(request.body, Posting).posting_number)
        return {"result": describe(order)} if order else self.error(404, "Unknown posting number")

    def _roles(self, request: Request) -> Any:
        methods = [route.pattern for route in self.routes if route.lane not in self.denied_lanes]
        expiry = {"expires_at": self.key_expires_at} if self.key_expires_at else {}
        return {"roles": [{"name": "Sandbox", "methods": methods}], **expiry}


def _page(name: str, rows: Sequence[Any], cursor: str, limit: int) -> dict[str, Any]:
    end = int(cursor or 0) + limit
    has_next = end < len(rows)
    return {
        name: rows[end - limit : end],
        "cursor": str(end) if has_next else "",
        "has_next": has_next,
    }
