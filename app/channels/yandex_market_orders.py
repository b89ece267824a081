"""Yandex Market's orders: those changed in the period, and by id the open ones it leaves out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta, timezone

from msgspec import Struct

from app.channels.paging import LONGEST_PERIOD, Leg, Walk, batches, periods
from app.channels.protocol import (
    Cursor,
    Finding,
    OrderLine,
    OrderQuery,
    OrderState,
    Page,
    Warehouses,
)
from app.channels.replies import Moment, quote
from app.channels.yandex_market_api import Paged, YandexMarketApi
from app.channels.yandex_market_warehouses import Route

_PAGE = 50
_DAY = timedelta(days=1)
_MOSCOW = timezone(timedelta(hours=3))
_OPEN = ("PLACING", "RESERVED", "UNPAID", "PENDING", "PROCESSING")
_SHIPPED = ("DELIVERY", "PICKUP", "DELIVERED", "PARTIALLY_RETURNED", "RETURNED")
_KNOWN = (*_OPEN, *_SHIPPED, "CANCELLED")
_UNITS_GONE = ("SHIPPED", "DELIVERED_TO_BUYER", "LOST", "REJECTED", "RETURNED")
# Reasons for a cancellation that can arise only once the parcel has left.
_ON_ITS_WAY = (
    *("PICKUP_EXPIRED", "USER_REFUSED_PRODUCT", "USER_REFUSED_QUALITY", "FULL_NOT_RANSOM"),
    *("DELIVERY_SERVICE_UNDELIVERED", "DELIVERY_SERVICE_LOST", "SORTING_CENTER_LOST", "LOST"),
    *("DROPOFF_LOST", "WRONG_ITEM_DELIVERED", "USER_HAS_NO_TIME_TO_PICKUP_ORDER"),
    *("COURIER_NOT_DELIVER_ORDER", "COURIER_RETURNS_ORDER", "DAMAGED_BOX"),
)
_OUT_OF_STOCK = ("SHOP_FAILED", "MISSING_ITEM")


class _Units(Struct):
    status: str
    count: int


class _Item(Struct):
    offerId: str
    count: int
    itemStatuses: list[_Units] | None = None

    def units(self, *statuses: str) -> int:
        return sum(each.count for each in self.itemStatuses or () if each.status in statuses)


class _Shipment(Struct):
    shipmentDate: date


class _Delivery(Struct):
    warehouseId: str | int | None = None
    shipment: _Shipment | None = None


class _Order(Struct):
    orderId: int
    campaignId: int
    status: str
    creationDate: Moment
    items: list[_Item]
    substatus: str = ""
    updateDate: Moment | None = None
    delivery: _Delivery | None = None
    fake: bool = False

    @property
    def warehouse(self) -> str:
        return str(self.delivery and self.delivery.warehouseId)


class _Orders(Paged):
    orders: list[_Order]


def read_orders(api: YandexMarketApi, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
    if not query.warehouses:
        return Page([])
    walk = Walk.resume(cursor, lambda: _plan(query))
    routes = _routes(query.warehouses)
    page = _list(api, routes, walk.leg, walk.token)
    lines = [
        line
        for order in page.orders
        if not order.fake and (warehouse := _warehouse(order, routes))
        for line in _lines(order, warehouse, query)
    ]
    return walk.page(lines, page.token)


def examine_places(api: YandexMarketApi, warehouses: Warehouses) -> Iterator[Finding]:
    """Whether recent orders name a warehouse or a shop that is in the list of warehouses."""
    routes = _routes(warehouses)
    first, route = next(iter(routes.items()))
    orders = _list(api, routes, {}).orders
    listed = {str(id) for id in (*route.members, *route.other_members)}
    shops = {*route.campaigns, *route.other_campaigns}
    if astray := sum(o.warehouse not in listed and o.campaignId not in shops for o in orders):
        yield Finding(
            "warning",
            f"Of {len(orders)} recent orders, {astray} name no warehouse or shop that Yandex "
            f"Market lists. Such orders are counted against warehouse {first}.",
        )
    elif orders:
        yield Finding("ok", "Recent orders can be traced to their warehouses.")


def _routes(warehouses: Warehouses) -> dict[int, Route]:
    return {id: Route.of(warehouses[id]) for id in sorted(warehouses)}


def _list(
    api: YandexMarketApi, routes: Mapping[int, Route], wanted: Leg, token: str | None = None
) -> _Orders:
    path = f"/v1/businesses/{next(iter(routes.values())).business}/orders"
    body = {"programTypes": ["FBS", "EXPRESS", "DBS"], "fake": False, **wanted}
    return api.call("POST", path, body, _Orders, limit=_PAGE, pageToken=token)


def _plan(query: OrderQuery) -> list[Leg]:
    recent = query.until - LONGEST_PERIOD
    legs: list[Leg]
    if query.since is None:
        legs = [{}, *(leg | {"statuses": list(_OPEN)} for leg in _made(recent - 56 * _DAY, recent))]
    elif query.since < recent:
        legs = [{}, *_made(query.since, recent)]
    else:
        legs = [{"dates": {"updateDateFrom": query.since.isoformat(timespec="seconds")}}]
    # With no dates of making, only the last 30 days are searched.
    old = [int(id) for id, made_at in query.open_orders.items() if made_at < recent]
    return [*legs, *({"orderIds": ids} for ids in batches(old, _PAGE))]


def _made(start: datetime, end: datetime) -> list[Leg]:
    return [
        {"dates": {"creationDateFrom": _day(first), "creationDateTo": _day(last + _DAY)}}
        for first, last in periods(start, end)
    ]


def _day(moment: datetime) -> str:
    return moment.astimezone(_MOSCOW).date().isoformat()


def _warehouse(order: _Order, routes: Mapping[int, Route]) -> int | None:
    """Which of ours it draws on. That it names a listed warehouse is not promised."""
    first, any_route = next(iter(routes.items()))
    for id, route in routes.items():
        if order.warehouse in map(str, route.members):
            return id
    if order.warehouse in map(str, any_route.other_members):
        return None
    for id, route in routes.items():
        if order.campaignId in route.campaigns:
            return id
    # An order that cannot be placed still took a unit from somewhere.
    return None if order.campaignId in any_route.other_campaigns else first


def _lines(order: _Order, warehouse: int, query: OrderQuery) -> list[OrderLine]:
    state = _state(order)
    ordered: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    for item in order.items:
        ordered[item.offerId] += item.count
        kept[item.offerId] += item.count - item.units("CANCELLED")
    whole_order_cancelled = order.status == "CANCELLED"
    return [
        OrderLine(
            order=str(order.orderId),
            offer=offer,
            warehouse=warehouse,
            quantity=kept[offer] if kept[offer] > 0 else quantity,
            state=state if kept[offer] > 0 or whole_order_cancelled else "cancelled",
            made_at=order.creationDate,
            shipped_at=_shipped_at(order, query) if state == "shipped" else None,
            unknown_status=None if order.status in _KNOWN else quote(order.status),
        )
        for offer, quantity in ordered.items()
        if quantity > 0
    ]


def _state(order: _Order) -> OrderState:
    if order.status in _SHIPPED or (order.status, order.substatus) == ("PROCESSING", "SHIPPED"):
        return "shipped"
    if order.status != "CANCELLED":
        return "open"
    if order.substatus in _ON_ITS_WAY or any(item.units(*_UNITS_GONE) for item in order.items):
        return "shipped"
    return "out_of_stock" if order.substatus in _OUT_OF_STOCK else "cancelled"


def _shipped_at(order: _Order, query: OrderQuery) -> datetime | None:
    """No later than this. The last change may be a delivery, days after the shipment."""
    shipment = order.delivery and order.delivery.shipment
    just_shipped = order.status == "PROCESSING" or str(order.orderId) in query.open_orders
    if just_shipped or not shipment:
        return order.updateDate
    end_of_day = datetime.combine(shipment.shipmentDate, time.max, _MOSCOW)
    return min(end_of_day, order.updateDate or query.until)
