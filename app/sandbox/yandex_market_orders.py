"""Orders as Yandex Market selects and shows them."""

from datetime import date, datetime, time, timedelta, timezone
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from app.sandbox.orders import BUYER_ADDRESS, BUYER_NAME, Moment, Order, OrderBook

_MOSCOW = timezone(timedelta(hours=3))
_LONGEST_SPAN = timedelta(days=30)
_STATUSES = {
    "open": "PROCESSING/STARTED",
    "shipped": "PROCESSING/SHIPPED",
    "cancelled": "CANCELLED/USER_CHANGED_MIND",
    "out_of_stock": "CANCELLED/SHOP_FAILED",
}


class _Dates(Struct):
    creationDateFrom: date | None = None
    creationDateTo: date | None = None
    updateDateFrom: Moment | None = None


class OrderQuery(Struct):
    orderIds: Annotated[list[int], Meta(min_length=1, max_length=50)] = []
    programTypes: list[str] = field(default_factory=lambda: ["FBS"])
    dates: _Dates = field(default_factory=_Dates)


def select(book: OrderBook, query: OrderQuery, now: datetime) -> list[Order]:
    """Raises ValueError for a span that is too long."""
    if "FBS" not in query.programTypes:
        return []
    if query.orderIds:
        return [book.by_number[id] for id in sorted(query.orderIds) if id in book.by_number]
    dates = query.dates
    end = _midnight(dates.creationDateTo or _day(now) + timedelta(days=1))
    start = _midnight(dates.creationDateFrom) if dates.creationDateFrom else end - _LONGEST_SPAN
    if end - start > _LONGEST_SPAN or now - (dates.updateDateFrom or now) > _LONGEST_SPAN:
        raise ValueError("The period is longer than 30 days")
    touched = book.touched_since(dates.updateDateFrom or start)
    return [order for order in touched if start <= order.made_at < end]


def describe(order: Order, campaign: int, *, names_warehouse: bool) -> dict[str, Any]:
    on_its_way = order.shipped_at and order.state != "shipped"
    usual = "CANCELLED/PICKUP_EXPIRED" if on_its_way else _STATUSES[order.state]
    status, _, substatus = (order.status or usual).partition("/")
    delivery = {
        "type": "DELIVERY",
        "serviceName": "Sandbox delivery",
        "deliveryServiceId": 99,
        "deliveryPartnerType": "YANDEX_MARKET",
        "dates": {"fromDate": _day(order.made_at) + timedelta(days=3)},
        "shipment": {"shipmentDate": _day(order.shipped_at or order.made_at + timedelta(days=1))},
        "courier": {"address": {"street": BUYER_ADDRESS}},
    }
    return {
        "orderId": order.number,
        "campaignId": campaign,
        "programType": "FBS",
        "status": status,
        "substatus": substatus or "UNKNOWN",
        "creationDate": order.made_at.astimezone(_MOSCOW),
        "updateDate": order.changed_at.astimezone(_MOSCOW),
        "paymentType": "PREPAID",
        "paymentMethod": "SBP",
        "fake": False,
        "notes": f"Ask for {BUYER_NAME}",
        "items": [
            {"id": id, "offerId": sku, "offerName": sku, "count": units}
            for id, (sku, units) in enumerate(order.lines.items(), order.number)
        ],
        "delivery": delivery | ({"warehouseId": str(order.warehouse)} if names_warehouse else {}),
    }


def _day(moment: datetime) -> date:
    return moment.astimezone(_MOSCOW).date()


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), _MOSCOW)
