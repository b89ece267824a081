"""MoySklad's JSON API 1.2: stores, the assortment and the current stock report."""

import base64
import gzip
import math
import uuid
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from app.sandbox.limiters import Window
from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.service import Route, Service, Site

_BASE = "/api/remap/1.2"
_MOSCOW = ZoneInfo("Europe/Moscow")
_WINDOW_SECONDS = 3
_MOST_PARALLEL = 5
_LONGEST_REQUEST_BYTES = 8192

Row = dict[str, Any]


class MoySklad(Service):
    """Goods and stores are named by their titles. `calls` is the limit for any 3 seconds."""

    controls = (*Service.controls, "add", "bundle", "edit", "delete", "set", "archive_store")

    def __init__(self, site: Site, calls: int | None = 11) -> None:
        super().__init__(site)
        self.url = f"{site.url}{_BASE}"
        self.token = "sandbox-moysklad-token"
        self.login = "admin@sandbox", "sandbox-password"
        self.may_see_stock = True
        self.largest_report: int | None = None
        """In rows; a larger one is refused with code 13005."""
        self.throttled = 0
        self.goods_served = 0
        """Rows of the assortment, over all replies."""
        self.routes = [
            Route("GET", f"{_BASE}/report/stock/bystore/current", self._report, "stock"),
            Route("GET", f"{_BASE}/entity/assortment", self._assortment, "catalogue"),
            Route("GET", f"{_BASE}/entity/store", self._list_stores, "catalogue"),
        ]
        self._window = Window(calls, _WINDOW_SECONDS) if calls else None
        self._goods: dict[str, Row] = {}
        self._stores: dict[str, Row] = {}
        self._stock: dict[tuple[str, str | None], tuple[float | None, float]] = {}

    def config(self) -> dict[str, Any]:
        """The `[sources.NAME]` table."""
        table: dict[str, Any] = {"kind": "moysklad", "token": self.token, "base_url": self.url}
        return table if self._window else table | {"requests_per_minute": 60_000}

    def add(self, title: str, kind: str = "product", of: str | None = None, **fields: Any) -> None:
        """`fields` are the API's own, such as `article`. `of` is the goods of a consignment."""
        with self.lock:
            row = self._entity(kind, title) | {"externalCode": _id(title)[:8]}
            self._goods[title] = row | ({"assortment": self._link(of)} if of else {})
            self.edit(title, **fields)

    def bundle(self, title: str, components: Mapping[str, float]) -> None:
        rows = [
            {"id": _id(f"{title}/{part}"), "quantity": quantity, "assortment": self._link(part)}
            for part, quantity in components.items()
        ]
        self.add(title, "bundle", article=title, components={"rows": rows})

    def edit(self, title: str, **fields: Any) -> None:
        updated = f"{self.site.clock().astimezone(_MOSCOW):%Y-%m-%d %H:%M:%S.%f}"[:-3]
        with self.lock:
            self._known(title).update(fields, updated=updated)

    def delete(self, title: str) -> None:
        with self.lock:
            gone = self._known(title)["id"]
            del self._goods[title]
            self._stock = {key: value for key, value in self._stock.items() if key[0] != gone}

    def set(
        self, title: str, stock: float | None, store: str | None = "Main", reserve: float = 0
    ) -> None:
        """Stock None is being recalculated; store None holds reserves tied to no store.

        New goods get their title as their article.
        """
        with self.lock:
            if title not in self._goods:
                self.add(title, article=title)
            if store and store not in self._stores:
                self._stores[store] = self._entity("store", store)
            self._stock[_id(title), store and _id(store)] = stock, reserve

    def archive_store(self, store: str) -> None:
        with self.lock:
            self._stores.setdefault(store, self._entity("store", store))["archived"] = True

    def state(self) -> dict[str, Any]:
        return super().state() | {"throttled": self.throttled, "goods": len(self._goods)}

    def admit(self, request: Request) -> None:
        if "gzip" not in request.headers.get("Accept-Encoding", ""):
            raise Refusal(Response(415))
        address = request.path + urlencode(request.query, safe=",")
        if len(address) + len(str(request.headers)) > _LONGEST_REQUEST_BYTES:
            raise Refusal(Response(414))
        basic = base64.b64encode(":".join(self.login).encode()).decode()
        if request.headers["Authorization"] not in (f"Bearer {self.token}", f"Basic {basic}"):
            raise Refusal(self.error(401, "Ошибка аутентификации", 1056))
        if self.in_flight.total() > _MOST_PARALLEL:
            self.throttled += 1
            raise Refusal(self.error(429, "Слишком много параллельных запросов", 1073))
        if self._window and (wait_seconds := self._window.take()):
            self.throttled += 1
            raise Refusal(self.too_many(wait_seconds))

    def error(self, status: int, message: str, code: int = 1999) -> Response:
        return json_response({"errors": [{"error": message, "code": code}]}, status)

    def too_many(self, wait_seconds: float) -> Response:
        response = self.error(429, "Слишком много запросов", 1049)
        milliseconds = str(math.ceil(wait_seconds * 1000))
        response.headers |= {"X-Lognex-Retry-After": milliseconds, "X-Lognex-Reset": milliseconds}
        return response

    def settle(self, request: Request, response: Response) -> None:
        if self._window:
            response.headers |= {
                "X-RateLimit-Limit": str(self._window.limit),
                "X-RateLimit-Remaining": str(self._window.remaining),
                "X-Lognex-Retry-TimeInterval": str(_WINDOW_SECONDS * 1000),
            }
        if response.status == 200:
            response.body = gzip.compress(response.body, compresslevel=1)
            response.headers["Content-Encoding"] = "gzip"

    def _entity(self, kind: str, title: str) -> Row:
        meta = {"type": kind, "href": f"{self.url}/entity/{kind}/{_id(title)}"}
        return {"meta": meta, "id": _id(title), "name": title, "archived": False}

    def _known(self, title: str) -> Row:
        if title not in self._goods:
            raise ValueError(f'There are no goods called "{title}"')
        return self._goods[title]

    def _link(self, title: str) -> Row:
        return {"meta": self._known(title)["meta"]}

    def _report(self, request: Request) -> Any:
        if not self.may_see_stock:
            return self.error(403, "Нет прав на просмотр отчёта", 13003)
        kind = request.query.get("stockType", "stock")
        if kind not in ("stock", "freeStock"):
            return self.error(400, f"Неверное значение stockType: {kind}", 1040)
        filters = self._filters(request, "assortmentId=", "storeId=")
        wanted = {key[:-1]: set(",".join(ids).split(",")) for key, ids in filters.items()}
        rows = []
        for (goods, store), (stock, reserve) in self._stock.items():
            figure = stock if stock is None or kind == "stock" else stock - reserve
            row = {"assortmentId": goods, "storeId": store, kind: figure}
            hidden = (figure is None and request.query.get("withRecalculate") != "true") or (
                figure == 0 and request.query.get("include") != "zeroLines"
            )
            if not hidden and all(row[key] in ids for key, ids in wanted.items()):
                rows.append(row)
        if self.largest_report is not None and len(rows) > self.largest_report:
            return self.error(400, "Отчёт слишком велик", 13005)
        return rows

    def _assortment(self, request: Request) -> Any:
        if request.headers["X-Lognex-Remap-Beta-Feature"] != "assortmentWithoutStock":
            return self.error(412, "Ассортимент с остатками больше не выдаётся", 1040)
        filters = self._filters(request, "archived=", "type=", "updated>=")
        since = max(filters.get("updated>=", [""]))
        kinds = filters.get("type=") or ["product", "variant", "bundle", "service"]
        if request.query.get("groupBy") == "consignment" and "type=" not in filters:
            kinds.append("consignment")
        rows = [r for r in self._goods.values() if r["meta"]["type"] in kinds]
        page = self._page(request, [row for row in rows if row["updated"] >= since], filters)
        if request.query.get("expand") != "components" or page["meta"]["limit"] > 100:
            page["rows"] = [_unexpanded(row) for row in page["rows"]]
        self.goods_served += len(page["rows"])
        return page

    def _list_stores(self, request: Request) -> Any:
        return self._page(request, list(self._stores.values()), self._filters(request, "archived="))

    def _filters(self, request: Request, *known: str) -> dict[str, list[str]]:
        filters = defaultdict(list)
        for condition in filter(None, request.query.get("filter", "").split(";")):
            key = next((key for key in known if condition.startswith(key)), None)
            value = condition.removeprefix(key or "")
            if key is None or (key == "updated>=" and not _is_time(value)):
                raise Refusal(self.error(412, f"Ошибка фильтрации: {condition}", 1034))
            filters[key].append(value)
        return dict(filters)

    def _page(self, request: Request, rows: list[Row], filters: Mapping[str, list[str]]) -> Row:
        shown = filters.get("archived=", ["false"])
        rows = [row for row in rows if str(row["archived"]).lower() in shown]
        limit, offset = request.query.get("limit", "1000"), request.query.get("offset", "0")
        if not (limit.isdecimal() and offset.isdecimal() and 1 <= int(limit) <= 1000):
            raise Refusal(self.error(400, "Неверное значение limit или offset", 1040))
        meta = {"size": len(rows), "limit": int(limit), "offset": int(offset)}
        return {"meta": meta, "rows": rows[int(offset) :][: int(limit)]}


def _id(title: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, title))


def _is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is None and text[10:11] == " "
    except ValueError:
        return False


def _unexpanded(row: Row) -> Row:
    if "components" not in row:
        return row
    return row | {"components": {"meta": {"size": len(row["components"]["rows"])}}}
