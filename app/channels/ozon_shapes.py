"""What stocksync reads of Ozon's replies about stock, warehouses, products and keys."""

from msgspec import Struct

from app.channels.ozon_api import WRITE_PATH, CursorPage
from app.channels.replies import Moment


class ItemError(Struct):
    code: str = ""
    message: str = ""


class Answer(Struct):
    offer_id: str = ""
    warehouse_id: int = 0
    updated: bool = False
    errors: list[ItemError] | None = None


class Answers(Struct):
    result: list[Answer]


class Stock(Struct):
    offer_id: str
    warehouse_id: int
    free_stock: int


class Stocks(CursorPage):
    products: list[Stock]


class WarehouseRow(Struct):
    warehouse_id: int
    name: str = ""
    status: str = ""
    pause_at: str | None = None


class WarehouseRows(CursorPage):
    warehouses: list[WarehouseRow]


class Product(Struct):
    offer_id: str
    archived: bool = False


class ProductPage(Struct):
    items: list[Product]
    last_id: str = ""
    total_items: int = 0


class Products(Struct):
    result: ProductPage


class Role(Struct):
    name: str = ""
    methods: list[str] = []

    @property
    def writes_stock(self) -> bool:
        return self.name in ("Admin", "Product") or WRITE_PATH.startswith(tuple(self.methods))


class Key(Struct):
    roles: list[Role]
    expires_at: Moment | None = None
