"""Yandex Market: 2,000 listings of one warehouse a request, accepted or refused whole."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from app.channels.examination import attempt, try_reads
from app.channels.outcomes import Accepted, Outcome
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
from app.channels.replies import Rejected, blame, unknown_warehouse
from app.channels.yandex_market_api import (
    NEW_KEY,
    TITLE,
    Done,
    Paged,
    Result,
    YandexMarketApi,
    messages,
)
from app.channels.yandex_market_orders import examine_places, read_orders
from app.channels.yandex_market_warehouses import Route, read_warehouses
from app.settings.channels import YandexMarketSettings
from app.settings.timers import Timers

_BATCH = 2000
_MOST_BYTES = 500_000
_BYTES_AROUND_AN_OFFER = 70  # In `skuItems`, the longer of the two forms of a write.
_OFFER = re.compile(r"(?=.*\S)[^\x00-\x08\x0A-\x1f\x7f]{1,255}")
_NOT_FOUND = "Offers not found for SKUs"


class _Count(Struct):
    type: str
    count: int


class _Stock(Struct):
    offerId: str
    stocks: list[_Count]

    @property
    def free(self) -> int:
        counts = {each.type: each.count for each in self.stocks}
        return max(0, counts.get("AVAILABLE", counts.get("FIT", 0) - counts.get("FREEZE", 0)))


class _Stocks(Struct):
    offers: list[_Stock]
    warehouseId: int = 0


class _ShopStocks(Struct):
    warehouses: list[_Stocks]


class _Offer(Struct):
    offerId: str
    archived: bool = False


class _Mapping(Struct):
    offer: _Offer | None = None


class _Mappings(Paged):
    offerMappings: list[_Mapping]


class _ApiKey(Struct):
    authScopes: list[str]


class _Token(Struct):
    apiKey: _ApiKey


class YandexMarket:
    title = TITLE

    def __init__(self, config: YandexMarketSettings, timers: Timers) -> None:
        self._config = config
        self._api = YandexMarketApi(config, timers)
        self.account = f"yandex_market:{config.business_id or ''}"
        reads = config.reads_per_minute
        self.limits = Limits(
            {
                "write": config.requests_per_minute,
                "read_back": reads or 200,  # 100,000 SKUs a minute, the lower of the two limits.
                "orders": reads or 10_000 / 60,
                "catalogue": reads or 100,
            },
            batch_size=_BATCH,
            read_back_size=500,
            max_quantity=2_000_000_000,
            confirms_items=False,
            writes_in_flight=1,  # Four calls at a time are allowed, and each read lane has one.
            one_warehouse=True,  # A request could name several, but a 404 does not say which.
            offer_bytes=_MOST_BYTES - _BATCH * _BYTES_AROUND_AN_OFFER,
        )

    def objection(self, figure: Figure) -> str | None:
        if not _OFFER.fullmatch(figure.offer):
            return "Yandex Market takes a SKU of 1 to 255 characters, none a control character"
        return None

    def write(self, figures: Sequence[Figure], warehouses: Warehouses) -> Written:
        id = figures[0].warehouse
        if id not in warehouses:
            return Written([unknown_warehouse(TITLE, id, "it is not in its list")] * len(figures))
        route = Route.of(warehouses[id])
        try:
            if route.campaign:
                skus = [{"sku": f.offer, "items": [{"count": f.quantity}]} for f in figures]
                self._api.call("PUT", _stocks_path(route), {"skus": skus}, Done)
            else:
                items = [
                    {"sku": offer, "partnerWarehouseId": warehouse, "count": quantity}
                    for warehouse, offer, quantity in figures
                ]
                self._api.call("POST", f"{_stocks_path(route)}/update", {"skuItems": items}, Done)
        except Rejected as rejected:
            return Written(_refused(figures, rejected))
        return Written([Accepted()] * len(figures))

    def read_back(
        self, warehouse: Warehouse, offers: Sequence[str], cursor: Cursor | None
    ) -> Page[Figure]:
        route, body = Route.of(warehouse), {"offerIds": list(dict.fromkeys(offers))}
        if route.campaign:
            found = self._api.call("POST", _stocks_path(route), body, Result[_ShopStocks]).result
            # Market's own returns warehouse may be among them.
            places = {place.warehouseId: place.offers for place in found.warehouses}
            rows = next((places[id] for id in (warehouse.id, *route.members) if id in places), [])
        else:
            query = {"partnerWarehouseId": warehouse.id, **body}
            rows = self._api.call("POST", _stocks_path(route), query, Result[_Stocks]).result.offers
        return Page([Figure(warehouse.id, row.offerId, row.free) for row in rows])

    def warehouses(self, cursor: Cursor | None) -> Page[Warehouse]:
        return read_warehouses(self._api, self._config, cursor)

    def catalogue(self, cursor: Cursor | None) -> Page[Offer]:
        walk = Walk.resume(cursor, lambda: [{"business": self._config.business_id}])
        if walk.leg["business"] is None:
            return walk.page([], then=[{"business": self._api.find_business()}])
        path = f"/v2/businesses/{walk.leg['business']}/offer-mappings"
        page = self._api.call("POST", path, {}, Result[_Mappings], limit=100, pageToken=walk.token)
        listed = (each.offer for each in page.result.offerMappings)
        offers = [Offer(o.offerId, (o.offerId,)) for o in listed if o and not o.archived]
        return walk.page(offers, page.result.token)

    def orders(self, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
        return read_orders(self._api, query, cursor)

    def key_expiry(self) -> datetime | None:
        return None

    def examine(self, warehouses: Warehouses) -> Iterator[Finding]:
        yield from attempt("Key", self._examine_key())
        yield from attempt("Business", self._examine_business())
        for warehouse in warehouses.values():
            route = Route.of(warehouse)
            way = f"through shop {route.campaign}" if route.campaign else "directly"
            groups = "has" if route.campaign else "has no"
            yield Finding(
                "ok", f"Warehouse {warehouse.id} is written {way}: the business {groups} groups."
            )
        yield from try_reads(self, warehouses, orders=self._config.orders)
        if self._config.orders and warehouses:
            yield from attempt("Order warehouses", examine_places(self._api, warehouses))

    def _examine_key(self) -> Iterator[Finding]:
        token = self._api.call("POST", "/v2/auth/token", None, Result[_Token]).result
        if {"ALL_METHODS", "OFFERS_AND_CARDS_MANAGEMENT"} & set(token.apiKey.authScopes):
            yield Finding("ok", "The key may write stock.")
        else:
            yield Finding("error", f"No scope of the key lets it write stock. {NEW_KEY}")

    def _examine_business(self) -> Iterator[Finding]:
        business = self._api.find_business()
        if self._config.business_id in (None, business):
            yield Finding("ok", f"The key belongs to business {business}.")
        else:
            yield Finding(
                "error", f"The key belongs to another business: set business_id = {business}."
            )


def _stocks_path(route: Route) -> str:
    owner = (
        f"v2/campaigns/{route.campaign}" if route.campaign else f"v3/businesses/{route.business}"
    )
    return f"/{owner}/offers/stocks"


def _refused(figures: Sequence[Figure], rejected: Rejected) -> Sequence[Outcome]:
    if rejected.reply.status == 404:
        return [unknown_warehouse(TITLE, figures[0].warehouse, rejected.said)] * len(figures)
    if rejected.reply.status not in (400, 413):
        raise rejected
    lists = (text.partition(f"{_NOT_FOUND}:")[2] for text in messages(rejected.reply))
    missing = ",".join(lists)
    skus = {sku.strip() for text in (missing, missing.strip(" [].,")) for sku in text.split(",")}
    # A SKU with a comma in it cannot be told from two, so there only bisecting is sure.
    doubtful = any("," in figure.offer and figure.offer in missing for figure in figures)
    reason = f"{TITLE} does not find this offer in the shop ({_NOT_FOUND})"
    named = {at: reason for at, each in enumerate(figures) if each.offer in skus and not doubtful}
    return blame(len(figures), named, rejected.said)
