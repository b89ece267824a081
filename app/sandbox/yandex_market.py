"""The Yandex Market Partner API, for a business with warehouse groups or without."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from typing import Any

from app.sandbox.account import Account, Item
from app.sandbox.limiters import Window
from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.service import Route, Site
from app.sandbox.yandex_market_orders import OrderQuery, describe, select
from app.sandbox.yandex_market_requests import BusinessWrite, CampaignWrite, Paging, StockQuery

_BUSINESS = r"/businesses/(?P<business>\d{1,18})"
_CAMPAIGN = r"/v2/campaigns/(?P<campaign>\d{1,18})/offers/stocks"
_FIRST_CAMPAIGN = 20_000_000
_RETURNS_WAREHOUSE = 501
_MOST_PARALLEL = 4
_CODES = {400: "BAD_REQUEST", 401: "UNAUTHORIZED", 403: "FORBIDDEN", 404: "NOT_FOUND"}


class YandexMarket(Account):
    """Each warehouse has a shop (campaign) of its own. With `groups`, each is in a group too."""

    kind = "yandex_market"
    refusal_code = "not_found"

    def __init__(
        self,
        site: Site,
        number: int,
        warehouses: Sequence[int] = (55,),
        offers: Iterable[str] = (),
        requests_per_minute: float | None = 50,
        groups: bool = False,
    ) -> None:
        super().__init__(site, number, warehouses, offers, requests_per_minute)
        self.business_id = 9000 + number
        self.groups = groups
        self.scopes = ["OFFERS_AND_CARDS_MANAGEMENT", "INVENTORY_AND_ORDER_PROCESSING_READ_ONLY"]
        self.stock_types = ["AVAILABLE", "FREEZE", "FIT"]
        """Those that a read gives."""
        self.orders_name_warehouse = True
        self._group_of = {warehouse: warehouse for warehouse in warehouses}
        writes = requests_per_minute or 50
        self._limits = {
            "write": Window(writes * 2000 if groups else writes, 60),
            "read_back": Window(100_000 if groups else 500, 60),
            "catalogue": Window(100, 60),
            "orders": Window(10_000, 3600),
            "/v2/campaigns": Window(1000, 3600),
        }
        stocks, none = f"/v3{_BUSINESS}/offers/stocks", partial(_ok, warehouses=[])
        offers_path = f"/v2{_BUSINESS}/offer-mappings"
        self.routes = [
            Route("POST", f"{stocks}/update", self._write, "write", {}),
            Route("PUT", _CAMPAIGN, self._write, "write", {}),
            Route("POST", stocks, self._read_back, "read_back", _ok(offers=[])),
            Route("POST", _CAMPAIGN, self._read_back, "read_back", none()),
            Route("POST", f"/v2{_BUSINESS}/warehouses", self._shop_warehouses, empty=none()),
            Route("POST", f"/v3{_BUSINESS}/warehouses", self._partner_warehouses, empty=none()),
            Route("POST", offers_path, self._list_catalogue, "catalogue", _ok(offerMappings=[])),
            Route("POST", f"/v1{_BUSINESS}/orders", self._list_orders, "orders", {"orders": []}),
            Route("GET", "/v2/campaigns", self._list_campaigns, empty={"campaigns": []}),
            Route("POST", "/v2/auth/token", self._token, empty={}),
        ]

    @property
    def key(self) -> str:
        return f"sandbox-yandex-key-{self.number}-{self._key_number}"

    def join_group(self, new_warehouse: int, member: int) -> None:
        """Adds a warehouse to the group of `member`: they share one figure."""
        self._shelves[new_warehouse] = self._shelf(member)
        self._group_of[new_warehouse] = self._group_of[member]
        self.warehouses.append(new_warehouse)

    def owns(self, request: Request) -> bool:
        return request.headers.get("Api-Key", "").startswith(f"sandbox-yandex-key-{self.number}-")

    def error(self, status: int, message: str) -> Response:
        error = {"code": _CODES.get(status, "ERROR"), "message": message}
        return json_response({"status": "ERROR", "errors": [error]}, status)

    def too_many(self, wait_seconds: float) -> Response:
        response, now = self.error(420, "Hit rate limit"), datetime.now(UTC)
        until = now + timedelta(seconds=math.ceil(wait_seconds))
        response.headers["Date"] = format_datetime(now, usegmt=True)
        response.headers["X-RateLimit-Resource-Until"] = format_datetime(until, usegmt=True)
        return response

    def _credentials(self) -> dict[str, Any]:
        return {"api_key": self.key, "business_id": self.business_id}

    def _check(self, request: Request) -> None:
        if request.headers["Api-Key"] != self.key or not self._key_works:
            raise Refusal(self.error(401, "Api-Key token is invalid or revoked"))
        business = int(request.parts.get("business", self.business_id))
        if business != self.business_id or request.lane in self.denied_lanes:
            raise Refusal(self.error(403, "Access denied"))
        if self.requests_per_minute is not None and self.in_flight.total() > _MOST_PARALLEL:
            self.throttled += 1
            raise Refusal(self.too_many(0))
        units = 1
        if self.groups and request.lane == "write":
            units = len(self.log[-1].items)
        elif self.groups and request.lane == "read_back":
            units = len(self.parse(request.body, StockQuery).offerIds)
        limited = request.path if request.lane == "other" else request.lane
        self._spend(self._limits.setdefault(limited, Window(100, 3600)), units)

    def _campaign_warehouse(self, request: Request) -> int:
        return int(request.parts["campaign"]) - _FIRST_CAMPAIGN

    def _require(self, request: Request, warehouses: Iterable[int]) -> None:
        if self.groups != ("campaign" in request.parts):
            raise Refusal(self.error(400, "The method does not suit the business's groups"))
        for warehouse in warehouses:
            if not self._is_open(warehouse):
                raise Refusal(self.error(404, f"Warehouse not found: {warehouse}"))

    def _items(self, request: Request) -> list[Item]:
        if "campaign" not in request.parts:
            rows = self.parse(request.body, BusinessWrite).skuItems
            return [Item(row.sku.strip(), row.partnerWarehouseId, row.count) for row in rows]
        warehouse = self._campaign_warehouse(request)
        skus = self.parse(request.body, CampaignWrite).skus
        return [Item(row.sku.strip(), warehouse, row.items[0].count) for row in skus]

    def _write(self, request: Request) -> Any:
        if len(request.body) > 512 * 1024:
            return self.error(400, "The request is too big")
        items = self._items(request)
        self._require(request, {item.warehouse for item in items})
        if len({item[:2] for item in items}) < len(items):
            return self.error(400, "Duplicate shop-sku in the request")
        bad = [i.sku for i in items if i.sku in self._refused or i.sku not in self._catalogue]
        named = [sku for sku in bad if self._refused.get(sku, "not_found") == "not_found"]
        if named and self.groups:
            return self.error(400, f"Offers not found for SKUs: {', '.join(named)}")
        if bad:
            return self.error(400, "The request holds an offer that cannot take stock")
        self._store(items)
        return {"status": "OK"}

    def _read_back(self, request: Request) -> Any:
        query = self.parse(request.body, StockQuery)
        if request.query or len(set(query.offerIds)) < len(query.offerIds):
            return self.error(400, "offerIds must be unique, and go without limit and pageToken")
        by_shop = "campaign" in request.parts
        warehouse = self._campaign_warehouse(request) if by_shop else query.partnerWarehouseId
        self._require(request, [warehouse])
        offers = [self._counters(*row) for row in self._rows(warehouse, query.offerIds)]
        if not by_shop:
            return _ok(partnerWarehouseId=warehouse, offers=offers)
        returned = [self._counters(sku, 77, 0) for sku in query.offerIds[:1]]
        places = {warehouse: offers, _RETURNS_WAREHOUSE: returned}
        return _ok(warehouses=[{"warehouseId": id, "offers": rows} for id, rows in places.items()])

    def _counters(self, sku: str, free: int, reserved: int) -> dict[str, Any]:
        counts = {"AVAILABLE": free, "FREEZE": reserved, "FIT": free + reserved}
        stocks = [
            {"type": kind, "count": counts[kind]} for kind in self.stock_types if counts[kind]
        ]
        return {"offerId": sku, "stocks": stocks}

    def _shop_warehouses(self, request: Request) -> Any:
        rows = [
            {"id": id, "name": f"Warehouse {id}", "campaignId": _FIRST_CAMPAIGN + id}
            | {"express": False}
            | ({"groupInfo": {"id": group, "name": f"Group {group}"}} if self.groups else {})
            | ({} if self._is_open(id) else {"status": {"status": "DISABLED_MANUALLY"}})
            for id, group in self._group_of.items()
        ]
        return _ok(**self._page(request, "warehouses", rows, 30))

    def _partner_warehouses(self, request: Request) -> Any:
        self._require(request, [])
        rows = []
        for id in self.warehouses:
            availability = "AVAILABLE" if self._is_open(id) else "MANUALLY_DISABLED"
            model = {"placementType": "FBS", "apiAvailability": availability}
            rows.append({"id": id, "name": f"Warehouse {id}", "models": [model]})
        return _ok(**self._page(request, "warehouses", rows, 30))

    def _list_campaigns(self, request: Request) -> Any:
        business = {"id": self.business_id, "name": "Sandbox shop"}
        rows = [{"id": _FIRST_CAMPAIGN + id, "business": business} for id in self.warehouses]
        return self._page(request, "campaigns", rows, 100)

    def _token(self, request: Request) -> Any:
        return _ok(apiKey={"name": "Sandbox", "authScopes": self.scopes})

    def _list_catalogue(self, request: Request) -> Any:
        paging, catalogue = self._paging(request, 100), self._catalogue
        archived = self.parse(request.body, dict[str, Any]).get("archived")
        skus = catalogue.page(paging.pageToken, paging.limit + 1, archived=archived)
        page = skus[: paging.limit]
        offers = [{"offer": {"offerId": s, "archived": s in catalogue.archived}} for s in page]
        token = {"nextPageToken": str(catalogue.number(page[-1]))} if skus != page else {}
        return _ok(offerMappings=offers, paging=token)

    def _list_orders(self, request: Request) -> Any:
        try:
            orders = select(self._orders, self.parse(request.body, OrderQuery), self.site.clock())
        except ValueError as error:
            return self.error(400, str(error))
        page = self._page(request, "orders", orders, 50)
        page["orders"] = [
            describe(o, _FIRST_CAMPAIGN + o.warehouse, names_warehouse=self.orders_name_warehouse)
            for o in page["orders"]
        ]
        return page

    def _paging(self, request: Request, most: int) -> Paging:
        paging = self.parse(request.query, Paging)
        if paging.limit > most:
            raise Refusal(self.error(400, f"limit must be {most} or less"))
        return paging

    def _page(self, request: Request, name: str, rows: Sequence[Any], most: int) -> dict[str, Any]:
        paging = self._paging(request, most)
        end = paging.pageToken + paging.limit
        token = {"nextPageToken": str(end)} if end < len(rows) else {}
        return {name: rows[paging.pageToken : end], "paging": token}


def _ok(**result: Any) -> dict[str, Any]:
    return {"status": "OK", "result": result}
