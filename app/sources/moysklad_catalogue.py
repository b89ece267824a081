"""What MoySklad's ids stand for. Kept in the cursor, so that a cycle asks only for what changed."""

from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec

from app.sources.moysklad_api import Api

_API_TIMEZONE = ZoneInfo("Europe/Moscow")
# Covers the gap between MoySklad's clock and ours.
_OVERLAP = timedelta(minutes=5)
_ARCHIVED_TOO = "archived=true;archived=false"
_MOST_EXPANDED = 100


class _Meta(msgspec.Struct):
    type: str
    href: str = ""


class _Link(msgspec.Struct):
    meta: _Meta

    @property
    def id(self) -> str:
        return self.meta.href.partition("?")[0].rpartition("/")[2]


class _Item(msgspec.Struct, rename="camel"):
    meta: _Meta
    id: str
    name: str = ""
    article: str = ""
    code: str = ""
    external_code: str = ""
    barcodes: list[dict[str, str]] = []
    archived: bool = False
    assortment: _Link | None = None

    def sku(self, field: str) -> str:
        names = {
            "article": self.article.strip() or self.code,
            "code": self.code,
            "externalCode": self.external_code,
            "barcode": next((code for entry in self.barcodes for code in entry.values()), ""),
        }
        return names[field].strip()


class _Component(msgspec.Struct):
    quantity: Decimal
    assortment: _Link


class _Components(msgspec.Struct):
    rows: list[_Component]


class _Bundle(msgspec.Struct):
    id: str
    components: _Components


class _Store(msgspec.Struct):
    id: str
    name: str
    archived: bool = False


class Catalogue(msgspec.Struct):
    """Everything is keyed by MoySklad's id."""

    read_in_full_at: datetime
    read_at: datetime
    """Moves only when goods have changed, so that a quiet cycle leaves the cursor as it is."""
    skus: dict[str, str | None] = {}
    """None for what is not sold from stock: services and archived goods."""
    unnamed: dict[str, str] = {}
    """The titles of goods that lack the field which serves as the SKU."""
    batches: dict[str, str] = {}
    """The goods that each batch belongs to."""
    bundles: dict[str, list[tuple[str, Decimal]]] = {}
    stores: dict[str, str | None] = {}
    """None for an archived store."""


def up_to_date(api: Api, known: Catalogue | None, now: datetime) -> Catalogue:
    """Deleted goods show in no list of changes, so now and then everything is read."""
    if known is None or now - known.read_in_full_at >= api.config.catalogue_interval:
        catalogue = Catalogue(now, now, stores=read_stores(api))
        conditions = []
    else:
        catalogue = known
        since = (known.read_at - _OVERLAP).astimezone(_API_TIMEZONE)
        conditions = [f"updated>={since:%Y-%m-%d %H:%M:%S}"]

    changed = ";".join([_ARCHIVED_TOO, *conditions])
    bundles_changed = False
    for item in api.rows("entity/assortment", _Item, filter=changed, groupBy="consignment"):
        _note(catalogue, item, api.config.sku)
        catalogue.read_at = now
        bundles_changed |= item.meta.type == "bundle"
    if bundles_changed:
        for bundle in api.rows(
            "entity/assortment",
            _Bundle,
            limit=_MOST_EXPANDED,
            filter=";".join(["type=bundle", *conditions]),
            expand="components",
        ):
            catalogue.bundles[bundle.id] = [
                (part.assortment.id, part.quantity)
                for part in bundle.components.rows
                if part.assortment.meta.type != "service" and part.quantity > 0
            ]
    return catalogue


def read_stores(api: Api) -> dict[str, str | None]:
    """Stores that share a name get their id added to it, or their stock would be summed."""
    stores = list(api.rows("entity/store", _Store, filter=_ARCHIVED_TOO))
    uses = Counter(store.name for store in stores if not store.archived)
    names = {s.id: s.name if uses[s.name] == 1 else f"{s.name} ({s.id})" for s in stores}
    return {store.id: None if store.archived else names[store.id] for store in stores}


def _note(catalogue: Catalogue, item: _Item, field: str) -> None:
    if item.meta.type == "consignment" and item.assortment:
        catalogue.batches[item.id] = item.assortment.id
        return
    sold = not item.archived and item.meta.type != "service"
    sku = item.sku(field)
    catalogue.skus[item.id] = sku if sold and sku else None
    catalogue.unnamed.pop(item.id, None)
    if sold and not sku:
        catalogue.unnamed[item.id] = item.name
