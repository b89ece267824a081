"""Wildberries orders, one for each unit.

The list of orders gives no statuses, and the statuses say nothing of the goods, so each order is
put together from both. A new one is listed first and then asked about. One already open is asked
about, and listed only if it has changed.
"""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from app.channels.paging import LONGEST_PERIOD, Leg, Walk, batches, periods
from app.channels.protocol import Cursor, OrderLine, OrderQuery, OrderState, Page
from app.channels.replies import Moment, decode, quote
from app.channels.wildberries_api import TITLE, WildberriesApi

_PAGE = 1000
_LISTED_FOR = timedelta(days=88)
_SHIPPED = (
    *("sorted", "sold", "ready_for_pickup", "postponed_delivery"),
    *("accepted_by_carrier", "sent_to_carrier", "delivering_by_carrier"),
    *("canceled_by_client", "defect", "canceled_by_carrier"),  # Cancelled on its way.
)


class _Order(Struct):
    id: int
    chrtId: int
    warehouseId: int
    createdAt: Moment


class _Orders(Struct):
    orders: list[_Order]


class _OrderPage(_Orders):
    next: int


class _Status(Struct):
    id: int
    supplierStatus: str = ""
    wbStatus: str = ""

    @property
    def state(self) -> OrderState | None:
        """None where the statuses are unknown."""
        if self.supplierStatus == "cancel":
            # The seller cancelled. No reason is given, and the usual one is a missing unit.
            return "out_of_stock"
        if self.wbStatus in ("canceled", "declined_by_client"):
            return "cancelled"
        if self.supplierStatus in ("complete", "cancel_carrier") or self.wbStatus in _SHIPPED:
            return "shipped"
        if self.supplierStatus in ("new", "confirm") and self.wbStatus == "waiting":
            return "open"
        return None


class _Statuses(Struct):
    orders: list[_Status]


def read_orders(api: WildberriesApi, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
    walk = Walk.resume(cursor, lambda: _plan(query))
    match walk.leg:
        case {"period": period, "changed": changed}:
            orders, token = _list(api, period, walk, query)
            known = {each.id: each for each in msgspec.convert(changed, list[_Status])}
            lines = [_line(order, known[order.id]) for order in orders if order.id in known]
            return walk.page(lines, token)
        case {"period": period}:
            orders, token = _list(api, period, walk, query)
            return walk.page([], token, then=_ask_about(orders, query))
        case {"listed": listed}:
            orders = msgspec.convert(listed, list[_Order])
            known = {each.id: each for each in _statuses(api, [order.id for order in orders])}
            return walk.page([_line(o, known.get(o.id, _Status(o.id))) for o in orders])
        case {"open": ids}:
            changed = [status for status in _statuses(api, ids) if status.state != "open"]
            return walk.page([], then=_look_up(changed, query))
    # An order can turn up later than it says it was made. While new, it is in this list.
    orders = decode(TITLE, api.call("GET", "/api/v3/orders/new"), _Orders).orders
    late = [o for o in orders if o.createdAt < _start(query) and o.warehouseId in query.warehouses]
    return walk.page([], then=_ask_about(late, query))


def _start(query: OrderQuery) -> datetime:
    return max(query.since or query.until - LONGEST_PERIOD, query.until - _LISTED_FOR)


def _plan(query: OrderQuery) -> list[Leg]:
    open_ids = [int(id) for id in query.open_orders]
    return [
        *_periods(_start(query), query.until),
        *({"open": ids} for ids in batches(open_ids, _PAGE)),
        {"new": True},
    ]


def _periods(start: datetime, end: datetime) -> list[Leg]:
    return [
        {"period": {"dateFrom": int(first.timestamp()), "dateTo": math.ceil(last.timestamp())}}
        for first, last in periods(start, end)
    ]


def _ask_about(orders: Iterable[_Order], query: OrderQuery) -> list[Leg]:
    unseen = [order for order in orders if str(order.id) not in query.open_orders]
    return [{"listed": msgspec.to_builtins(some)} for some in batches(unseen, _PAGE)]


def _look_up(changed: list[_Status], query: OrderQuery) -> list[Leg]:
    made = [
        query.open_orders[str(each.id)] for each in changed if str(each.id) in query.open_orders
    ]
    if not (made := [moment for moment in made if moment > query.until - _LISTED_FOR]):
        return []
    margin = timedelta(seconds=1)
    legs = _periods(min(made) - margin, max(made) + margin)
    return [leg | {"changed": msgspec.to_builtins(changed)} for leg in legs]


def _list(
    api: WildberriesApi, period: dict[str, int], walk: Walk, query: OrderQuery
) -> tuple[list[_Order], int | None]:
    reply = api.call("GET", "/api/v3/orders", limit=_PAGE, next=walk.token or 0, **period)
    page = decode(TITLE, reply, _OrderPage)
    ours = [order for order in page.orders if order.warehouseId in query.warehouses]
    return ours, page.next if page.orders and page.next else None


def _statuses(api: WildberriesApi, ids: list[int]) -> list[_Status]:
    reply = api.call("POST", "/api/v3/orders/status", {"orders": ids})
    return decode(TITLE, reply, _Statuses).orders


def _line(order: _Order, status: _Status) -> OrderLine:
    words = quote("/".join(filter(None, (status.supplierStatus, status.wbStatus))))
    return OrderLine(
        order=str(order.id),
        offer=str(order.chrtId),
        warehouse=order.warehouseId,
        quantity=1,
        state=status.state or "open",
        made_at=order.createdAt,
        unknown_status=words if words and not status.state else None,
    )
