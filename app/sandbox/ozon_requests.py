"""What Ozon takes in a request about stock, warehouses and products."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Position = Annotated[str, Meta(pattern=r"^\d{0,18}$")]


class _Stock(Struct):
    warehouse_id: int
    stock: Annotated[int, Meta(ge=0, le=999_999)]
    offer_id: Annotated[str, Meta(max_length=50)] = ""
    product_id: int = 0


class Write(Struct):
    stocks: Annotated[list[_Stock], Meta(min_length=1, max_length=100)]


class StockQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=1000)]
    offer_id: Annotated[list[str], Meta(min_length=1, max_length=1000)]
    cursor: Position = ""


class WarehouseQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=200)]
    cursor: Position = ""


class _ProductFilter(Struct):
    visibility: Literal["ALL", "ARCHIVED"] = "ALL"


class ProductQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=1000)]
    filter: _ProductFilter = field(default_factory=_ProductFilter)
    last_id: Position = ""
