"""Wildberries: 1,000 listings of one warehouse a request, accepted or refused whole."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec import Struct

from app.channels.examination import try_reads
from app.channels.outcomes import Accepted, Outcome, Postponed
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
from app.channels.replies import Rejected, blame, decode, decode_error, quote, unknown_warehouse
from app.channels.wildberries_api import NEW_TOKEN, TITLE, Conflict, WildberriesApi
from app.channels.wildberries_orders import read_orders
from app.net.failures import TryAgain
from app.settings.channels import WildberriesSettings
from app.settings.timers import Timers

_BASE_TOKEN, _TEST_TOKEN = 1, 2
_CATEGORY_BITS = {"Content": 1, "Marketplace": 4}
_READ_ONLY_BIT = 30
_CARDS_A_PAGE = 100
_PROCESSING_SECONDS = 10
_MAINTENANCE_SECONDS = 60


class _Stock(Struct):
    chrtId: int
    amount: int


class _Stocks(Struct):
    stocks: list[_Stock]


class _Warehouse(Struct):
    id: int
    name: str = ""
    deliveryType: int = 1
    isProcessing: bool = False
    isDeleting: bool = False


class _Size(Struct):
    chrtID: int
    techSize: str = ""
    skus: list[str] | None = None


class _Card(Struct):
    vendorCode: str = ""
    sizes: list[_Size] | None = None


class _CardCursor(Struct):
    total: int
    nmID: int = 0
    updatedAt: str | None = None
    trashedAt: str | None = None


class _Cards(Struct):
    cards: list[_Card]
    cursor: _CardCursor


class Wildberries:
    title = TITLE

    def __init__(self, config: WildberriesSettings, timers: Timers) -> None:
        self._config = config
        self._api = WildberriesApi(config, timers)
        claims = self._api.claims
        self.account = f"wildberries:{(claims and claims.sid) or ''}"
        shared, reads = config.requests_per_minute, config.reads_per_minute
        if claims and claims.acc == _BASE_TOKEN:
            shared = min(shared, 150)
        self.limits = Limits(
            {
                "write": shared * 2 / 3,
                "read_back": reads or shared / 3,
                "orders": reads or shared,
                "catalogue": reads or 80,
            },
            batch_size=1000,
            read_back_size=1000,
            max_quantity=100_000,
            confirms_items=False,
            # Refusals cost ten each, and only as many as this fit in the burst.
            writes_in_flight=2 if shared >= 300 else 1,
            one_warehouse=True,
        )

    def objection(self, figure: Figure) -> str | None:
        if not (figure.offer.isascii() and figure.offer.isdecimal()):
            return "Wildberries takes only the chrtId of a size, and this offer is not a number"
        return None

    def write(self, figures: Sequence[Figure], warehouses: Warehouses) -> Written:
        stocks = [{"chrtId": int(figure.offer), "amount": figure.quantity} for figure in figures]
        try:
            reply = self._api.call(
                "PUT", f"/api/v3/stocks/{figures[0].warehouse}", {"stocks": stocks}
            )
        except Rejected as rejected:
            return Written(_refused(figures, rejected), rejected.cost)
        if reply.status != 204:
            raise TryAgain(
                "Wildberries answered a write with HTTP 200, where only 204 means that it was "
                "taken. If this lasts, check base_url."
            )
        return Written([Accepted()] * len(figures))

    def read_back(
        self, warehouse: Warehouse, offers: Sequence[str], cursor: Cursor | None
    ) -> Page[Figure]:
        body = {"chrtIds": [int(offer) for offer in offers]}
        reply = self._api.call("POST", f"/api/v3/stocks/{warehouse.id}", body)
        stocks = decode(TITLE, reply, _Stocks).stocks
        return Page([Figure(warehouse.id, str(row.chrtId), row.amount) for row in stocks])

    def warehouses(self, cursor: Cursor | None) -> Page[Warehouse]:
        rows = decode(TITLE, self._api.call("GET", "/api/v3/warehouses"), list[_Warehouse])
        return Page([_warehouse(row) for row in rows])

    def catalogue(self, cursor: Cursor | None) -> Page[Offer]:
        # Cards in the trash still sell while they have stock.
        walk = Walk.resume(cursor, lambda: [{"list": "list"}, {"list": "trash"}])
        stamp = "trashedAt" if walk.leg["list"] == "trash" else "updatedAt"
        settings = {
            "sort": {"ascending": True},
            "cursor": {"limit": _CARDS_A_PAGE, **(walk.token or {})},
            "filter": {"withPhoto": -1} if stamp == "updatedAt" else {},
        }
        path = f"/content/v2/get/cards/{walk.leg['list']}"
        page = decode(TITLE, self._api.call("POST", path, {"settings": settings}), _Cards)
        token = {stamp: getattr(page.cursor, stamp), "nmID": page.cursor.nmID}
        offers = [offer for card in page.cards for offer in _offers(card)]
        return walk.page(offers, token if page.cursor.total >= _CARDS_A_PAGE else None)

    def orders(self, query: OrderQuery, cursor: Cursor | None) -> Page[OrderLine]:
        return read_orders(self._api, query, cursor)

    def key_expiry(self) -> datetime | None:
        claims = self._api.claims
        return datetime.fromtimestamp(claims.exp, UTC) if claims and claims.exp else None

    def examine(self, warehouses: Warehouses) -> Iterator[Finding]:
        yield from self._examine_token()
        yield from try_reads(self, warehouses, orders=self._config.orders)
        for warehouse in warehouses.values():
            if self._config.orders and not warehouse.route.get("fbs", True):
                yield Finding(
                    "warning",
                    f"Warehouse {warehouse.id} is not an FBS one. Its stock is written, but its "
                    "orders are not read, so a unit sold there can go back on sale.",
                )

    def _examine_token(self) -> Iterator[Finding]:
        claims = self._api.claims
        if not claims or claims.s is None:
            yield Finding("warning", "The token does not say what it may do. Is it copied whole?")
            return
        faults = [
            f"lacks the category {n}" for n, bit in _CATEGORY_BITS.items() if not claims.has(bit)
        ]
        if claims.has(_READ_ONLY_BIT):
            faults.append("is read-only")
        if claims.acc == _TEST_TOKEN and not self._config.base_url:
            faults.append("is a test token, which works only in the Wildberries sandbox")
        if faults:
            yield Finding("error", f"The token {' and '.join(faults)}. {NEW_TOKEN}")
        else:
            yield Finding("ok", "The token may write stock.")


def _refused(figures: Sequence[Figure], rejected: Rejected) -> Sequence[Outcome]:
    count, said = len(figures), rejected.said
    match rejected.reply.status:
        case 404:
            return [unknown_warehouse(TITLE, figures[0].warehouse, said)] * count
        case 406 if "WarehouseStocksUpdateBlock" in said:
            return [Postponed(_MAINTENANCE_SECONDS)] * count
        case 409:
            return _conflicting(figures, decode_error(rejected.reply, list[Conflict]) or [])
        case 413:
            return blame(count, {}, said)
    # A 400 is about the form of the body, not an item: bisecting it would park every listing.
    raise rejected


def _conflicting(figures: Sequence[Figure], conflicts: list[Conflict]) -> Sequence[Outcome]:
    if any(conflict.code == "StoreIsProcessing" for conflict in conflicts):
        return [Postponed(_PROCESSING_SECONDS)] * len(figures)
    reasons = {
        str(row.chrtId): quote(conflict.code, conflict.message)
        for conflict in conflicts
        for row in conflict.data or ()
    }
    named = {at: reasons[each.offer] for at, each in enumerate(figures) if each.offer in reasons}
    return blame(len(figures), named, quote(conflicts[0].code, conflicts[0].message))


def _warehouse(row: _Warehouse) -> Warehouse:
    problem = None
    if row.isDeleting or row.isProcessing:
        problem = f"Wildberries is {'deleting' if row.isDeleting else 'changing'} it"
    return Warehouse(row.id, row.name, problem, {"fbs": row.deliveryType == 1})


def _offers(card: _Card) -> Iterator[Offer]:
    article, sizes = card.vendorCode.strip(), card.sizes or []
    for size in sizes:
        sized = f"{article}/{size.techSize.strip()}" if article and size.techSize.strip() else ""
        barcodes = [barcode.strip() for barcode in size.skus or ()]
        names = [article, sized, *barcodes] if len(sizes) == 1 else [sized, *barcodes, article]
        yield Offer(
            str(size.chrtID), tuple(dict.fromkeys(filter(None, names))) or (str(size.chrtID),)
        )
