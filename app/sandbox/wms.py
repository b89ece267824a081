"""A warehouse system that answers with all of its stock as JSON."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import msgspec

from app.sandbox.messages import Refusal, Request, Response
from app.sandbox.service import Route, Service, Site

Key = str | tuple[str, str]
"""A SKU, or a SKU and a warehouse."""


class Wms(Service):
    """A quantity may be any JSON value, so that a test can serve a bad row."""

    controls = (*Service.controls, "set", "update", "replace", "remove")

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.url = f"{site.url}/wms/stock"
        self.token: str | None = None
        """When set, requests need it as a bearer token."""
        self.etag = False
        self.routes = [Route("GET", "/wms/stock", self._read)]
        self._stock: dict[Key, Any] = {}
        self._rows: dict[Key, bytes] = {}
        self._body: bytes | None = None
        self._version = 0

    @property
    def stock(self) -> Mapping[Key, Any]:
        return MappingProxyType(self._stock)

    @property
    def reads(self) -> int:
        return self.requests.total()

    def set(self, sku: str, quantity: Any, warehouse: str | None = None) -> None:
        self.update({sku if warehouse is None else (sku, warehouse): quantity})

    def update(self, stock: Mapping[Any, Any]) -> None:
        with self.lock:
            self._stock.update(stock)
            self._rows.update((key, _row(key, quantity)) for key, quantity in stock.items())
            self._changed()

    def replace(self, stock: Mapping[Any, Any]) -> None:
        with self.lock:
            stock = dict(stock)  # It may be a view of our own.
            self._stock.clear()
            self._rows.clear()
            self.update(stock)

    def remove(self, *skus: str) -> None:
        """Takes SKUs out of every warehouse."""
        gone = frozenset(skus)
        with self.lock:
            for key in [k for k in self._stock if (k if isinstance(k, str) else k[0]) in gone]:
                del self._stock[key], self._rows[key]
            self._changed()

    def state(self) -> dict[str, Any]:
        return super().state() | {"stock": [msgspec.Raw(row) for row in self._rows.values()]}

    def admit(self, request: Request) -> None:
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            raise Refusal(self.error(401, "A valid bearer token is needed"))

    def _changed(self) -> None:
        self._body = None
        self._version += 1

    def _read(self, request: Request) -> Response:
        headers = {"Content-Type": "application/json"}
        if self.etag:
            headers["ETag"] = f'"{self._version}"'
            if request.headers["If-None-Match"] == headers["ETag"]:
                return Response(304, headers=headers)
        self._body = self._body or b"[%b]" % b",".join(self._rows.values())
        return Response(200, self._body, headers)


def _row(key: Key, quantity: Any) -> bytes:
    place = {"sku": key} if isinstance(key, str) else {"sku": key[0], "warehouse": key[1]}
    return msgspec.json.encode({**place, "quantity": quantity})
