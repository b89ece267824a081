"""Ozon's orders, which it calls postings.

A poll asks for the postings made in the period, then for older ones whose status changed in it.
"""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct

from app.channels.ozon_api import CursorPage, OzonApi
from app.channels.paging import LONGEST_PERIOD, Leg, Walk, batches, periods
from app.channels.protocol import Cursor, Finding, OrderLine, OrderQuery, OrderState, Page
from app.channels.replies import Moment, Rejected, quote

_OPEN = (
    *("awaiting_verification", "awaiting_approve", "awaiting_packaging"),
    *("awaiting_registration", "awaiting_deliver"),
    *("arbitration", "not_accepted"),  # The handover is disputed: the unit may come back.
)
_SHIPPED = (
    *("acceptance_in_progress", "driver_pickup", "sent_by_seller"),
    *("delivering", "delivered", "client_arbitration"),
)
_SPLIT = "cancelled_from_split_pending"
_KNOWN = {*_OPEN, *_SHIPPED, _SPLIT, "cancelled"}
_OUT_OF_STOCK = 352
_PAGE = 100


class _Product(Struct):
    offer_id: str
    quantity: int


class _DeliveryMethod(Struct):
    warehouse_id: int


class _Cancellation(Struct):
    cancel_reason_id: int = 0


class _Posting(Struct):
    """Names nothing of the buyer, so nothing of the buyer is decoded."""

    posting_number: str
    status: str
    delivery_method: _DeliveryMethod
    products: list[_Product]
    order_number: str = ""
    in_process_at: Moment | None = None
    delivering_date: Moment | None = None
    cancellation: _Cancellation | None = None


class _Postings(CursorPage):
    postings: list[_Posting]


class _OnePosting(Struct):
    result: _Posting


def read_orders(api: OzonApi, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
    walk = Walk.resume(cursor, lambda: _plan(query))
    if "posting_number" in walk.leg:
        postings, token = _get(api, walk.leg), None
    else:
        wanted = walk.leg | {"warehouse_ids": [str(id) for id in query.warehouses]}
        page = _list(api, wanted, walk.token or "")
        postings, token = page.postings, page.token
    postings = [each for each in postings if each.delivery_method.warehouse_id in query.warehouses]

    lines = [line for each in postings for line in _lines(each, query)]
    if "order_numbers" in walk.leg:
        return walk.page(lines, token)
    # A split parent frees its units. Its children hold them, and neither filter is sure to find
    # those, so they are asked for by their order's number.
    parents = [each for each in postings if each.status == _SPLIT and each.order_number]
    return walk.page(lines, token, then=_families(parents, query))


def examine_filters(api: OzonApi) -> Iterator[Finding]:
    """A posting made today must pass the filters that polls rely on."""
    now = datetime.now(UTC)
    today = _made(now - timedelta(days=1), now + timedelta(hours=1))
    if not (postings := _list(api, today).postings):
        return
    changed = {"from": today["since"], "to": today["to"]}
    filters = {"last_changed_status_date": changed, "order_numbers": [postings[0].order_number]}
    found = {each.posting_number for each in _list(api, today | filters).postings}
    if postings[0].posting_number in found:
        yield Finding("ok", "Ozon finds a posting by its last change and by its order's number.")
    else:
        yield Finding(
            "warning",
            "Ozon does not find a recent posting by its last change and its order's number. "
            "Shipments and cancellations may be seen late, and their units stay off sale.",
        )


def _plan(query: OrderQuery) -> list[Leg]:
    recent = query.until - LONGEST_PERIOD
    if query.since is None:
        earlier = periods(recent - 2 * LONGEST_PERIOD, recent)
        return [_made(recent, query.until), *(_made(*p, statuses=list(_OPEN)) for p in earlier)]

    legs = [_made(*period) for period in periods(query.since, query.until)]
    oldest = min([query.since - LONGEST_PERIOD, *query.open_orders.values()])
    for start, end in periods(query.since, query.until):
        changed = {"from": _stamp(start), "to": _stamp(end, up=True)}
        legs += [_made(*p, last_changed_status_date=changed) for p in periods(oldest, query.since)]

    # Should that filter ever miss a change, the posting would hold its units for good.
    yesterday = query.until - timedelta(days=1)
    if lingering := sorted(id for id, made_at in query.open_orders.items() if made_at < yesterday):
        legs.append({"posting_number": random.Random(query.until.timestamp()).choice(lingering)})
    return legs


def _families(parents: list[_Posting], query: OrderQuery) -> list[Leg]:
    end = query.until + timedelta(hours=1)  # The split may have come since the poll began.
    return [
        _made(*period, order_numbers=sorted({each.order_number for each in some}))
        for some in batches(parents, _PAGE)
        for period in periods(min(_made_at(each, query) for each in some), end)
    ]


def _list(api: OzonApi, wanted: Leg, cursor: str = "") -> _Postings:
    body = {"filter": wanted, "limit": _PAGE, "cursor": cursor, "sort_dir": "ASC"}
    return api.post("/v4/posting/fbs/list", body, _Postings)


def _get(api: OzonApi, body: Leg) -> list[_Posting]:
    try:
        return [api.post("/v3/posting/fbs/get", body, _OnePosting).result]
    except Rejected:
        return []  # One posting that Ozon no longer knows must not stop every poll.


def _made(start: datetime, end: datetime, **filters: Any) -> Leg:
    return {"since": _stamp(start), "to": _stamp(end, up=True), **filters}


def _stamp(moment: datetime, *, up: bool = False) -> str:
    rounded = moment + timedelta(microseconds=999_999 if up else 0)
    return f"{rounded.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _made_at(posting: _Posting, query: OrderQuery) -> datetime:
    return posting.in_process_at or query.open_orders.get(posting.posting_number, query.until)


def _lines(posting: _Posting, query: OrderQuery) -> list[OrderLine]:
    units: Counter[str] = Counter()
    for product in posting.products:
        units[product.offer_id] += product.quantity
    state = _state(posting)
    return [
        OrderLine(
            order=posting.posting_number,
            offer=offer,
            warehouse=posting.delivery_method.warehouse_id,
            quantity=quantity,
            state=state,
            made_at=_made_at(posting, query),
            shipped_at=posting.delivering_date if state == "shipped" else None,
            unknown_status=None if posting.status in _KNOWN else quote(posting.status),
        )
        for offer, quantity in units.items()
    ]


def _state(posting: _Posting) -> OrderState:
    if posting.status == _SPLIT:
        return "cancelled"
    if posting.status != "cancelled":
        return "shipped" if posting.status in _SHIPPED else "open"
    if posting.delivering_date:
        return "shipped"
    reason = posting.cancellation and posting.cancellation.cancel_reason_id
    return "out_of_stock" if reason == _OUT_OF_STOCK else "cancelled"
