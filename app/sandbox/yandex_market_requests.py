"""What Yandex Market takes in a request about stock."""

from typing import Annotated

from msgspec import Meta, Struct

_Sku = Annotated[str, Meta(pattern=r"^(?=.*\S)[^\x00-\x08\x0A-\x1f\x7f]{1,255}\Z")]
_Count = Annotated[int, Meta(ge=0, le=2_000_000_000)]


class Paging(Struct):
    limit: Annotated[int, Meta(ge=1)] = 15
    pageToken: Annotated[int, Meta(ge=0)] = 0


class _SkuItem(Struct):
    sku: _Sku
    partnerWarehouseId: int
    count: _Count


class BusinessWrite(Struct):
    skuItems: Annotated[list[_SkuItem], Meta(min_length=1, max_length=2000)]


class _Counted(Struct):
    count: _Count


class _SkuCounts(Struct):
    sku: _Sku
    items: Annotated[list[_Counted], Meta(min_length=1, max_length=1)]


class CampaignWrite(Struct):
    skus: Annotated[list[_SkuCounts], Meta(min_length=1, max_length=2000)]


class StockQuery(Struct):
    offerIds: Annotated[list[_Sku], Meta(min_length=1, max_length=500)]
    partnerWarehouseId: int = 0
