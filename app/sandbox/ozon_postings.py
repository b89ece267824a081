"""Orders as Ozon selects and shows them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from app.sandbox.orders import BUYER_ADDRESS, BUYER_NAME, BUYER_PHONE, Moment, Order, OrderBook
from app.sandbox.ozon_requests import Position

_STATUSES = {
    "open": "awaiting_packaging",
    "shipped": "delivering",
    "cancelled": "cancelled",
    "out_of_stock": "cancelled",
    "split": "cancelled_from_split_pending",
}
_CANCEL_REASONS = {"cancelled": 402, "out_of_stock": 352}


class _Period(Struct):
    start: Moment = field(name="from")
    to: Moment


class _Filter(Struct):
    since: Moment
    to: Moment
    last_changed_status_date: _Period | None = None
    statuses: list[str] = []
    order_numbers: Annotated[list[str], Meta(max_length=100)] = []
    warehouse_ids: Annotated[list[str], Meta(max_length=1000)] = []


class PostingList(Struct):
    filter: _Filter
    limit: Annotated[int, Meta(ge=1, le=100)]
    cursor: Position = ""
    sort_dir: Literal["ASC"] = "ASC"


class Posting(Struct):
    posting_number: str


def posting_number(order: Order) -> str:
    return f"{order.number}-0001-1"


def select(book: OrderBook, query: PostingList) -> list[Order]:
    """All that pass the filter, from the cursor on."""
    wanted, changed = query.filter, query.filter.last_changed_status_date
    return [
        order
        for order in book.touched_since(changed.start if changed else wanted.since)
        if order.number > int(query.cursor or 0)
        and wanted.since <= order.made_at <= wanted.to
        and (not changed or order.changed_at <= changed.to)
        and (not wanted.statuses or _status(order) in wanted.statuses)
        and (not wanted.order_numbers or _order_number(order) in wanted.order_numbers)
        and (not wanted.warehouse_ids or str(order.warehouse) in wanted.warehouse_ids)
    ]


def describe(order: Order) -> dict[str, Any]:
    return {
        "posting_number": posting_number(order),
        "parent_posting_number": posting_number(order.parent) if order.parent else "",
        "order_number": _order_number(order),
        "status": _status(order),
        "in_process_at": order.made_at,
        "delivering_date": order.shipped_at,
        "delivery_method": {"warehouse_id": order.warehouse},
        "cancellation": {"cancel_reason_id": _CANCEL_REASONS.get(order.state, 0)},
        "products": [{"offer_id": sku, "quantity": units} for sku, units in order.lines.items()],
        "addressee": {"name": BUYER_NAME},
        "customer": {
            "name": BUYER_NAME,
            "phone": BUYER_PHONE,
            "address": {"address_tail": BUYER_ADDRESS},
        },
    }


def _status(order: Order) -> str:
    return order.status or _STATUSES[order.state]


def _order_number(order: Order) -> str:
    return _order_number(order.parent) if order.parent else f"{order.number}-0001"
