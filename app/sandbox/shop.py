"""A made-up shop that sells on every marketplace, and the stocksync.toml that fits it."""

import json
import random
import textwrap
from collections.abc import Mapping
from itertools import islice
from typing import Any

from app.sandbox import Sandbox

_GOODS = ("MUG", "TEE", "CAP", "LAMP", "BAG", "PEN", "SOCKS", "BOWL")
_QUANTITIES = (0, 1, 1, 2, 3, 5, 8, 12, 20, 45, 120)
_MOST_IN_MOYSKLAD = 10_000


def seeded_stock(skus: int) -> dict[str, int]:
    """The same for the same size: MUG-001, TEE-001, and so on."""
    chance = random.Random(1)
    places = (divmod(index, len(_GOODS)) for index in range(skus))
    return {f"{_GOODS[kind]}-{n + 1:03}": chance.choice(_QUANTITIES) for n, kind in places}


def open_shop(sandbox: Sandbox, skus: int) -> str:
    """Fills the WMS, lists its goods with no stock on each marketplace, and returns the config."""
    stock, wms = seeded_stock(skus), sandbox.wms
    wms.replace(stock)
    wms.token = "sandbox-wms-token"
    accounts = {
        "ozon": sandbox.ozon(offers=stock),
        "wb": sandbox.wildberries(offers=stock),
        "yandex": sandbox.yandex_market(offers=stock),
    }
    tables = [
        _table("[sources.wms]", {"kind": "http", "url": wms.url}),
        _table("[sources.wms.headers]", {"Authorization": f"Bearer {wms.token}"}),
    ]
    for name, account in accounts.items():
        warehouse = {"id": account.warehouses[0], "source": "wms"}
        tables.append(_table(f"[channels.{name}]", account.config()))
        tables.append(_table(f"[[channels.{name}.warehouses]]", warehouse))
    tables.append(_table("[alerts]", {"dead_man_url": sandbox.dead_man.url}))
    tables.append(_table("[alerts.telegram]", sandbox.telegram.config()))
    tables.append(_open_moysklad(sandbox, stock))
    return "\n".join(tables)


def _open_moysklad(sandbox: Sandbox, stock: Mapping[str, int]) -> str:
    moysklad = sandbox.moysklad()
    for sku, quantity in islice(stock.items(), _MOST_IN_MOYSKLAD):
        moysklad.set(sku, quantity)
    table = _table("[sources.moysklad]", moysklad.config())
    return textwrap.indent(f"A source to try in place of the WMS:\n{table}", "# ")


def _table(header: str, values: Mapping[str, Any]) -> str:
    # Strings and numbers are written in TOML as they are in JSON.
    lines = [header, *(f"{key} = {json.dumps(value)}" for key, value in values.items())]
    return "".join(f"{line}\n" for line in lines)
