"""Each channel, each kind of source, and the rules: what the other benchmarks do not time."""

import random
import sqlite3
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from app.jobs import controls
from app.local import servers
from app.sandbox.moysklad import MoySklad
from app.sandbox.service import Site
from app.stock import configuration
from benchmarks.measures import say
from benchmarks.rig import MARKETPLACES, Rig, changes, goods, in_sync, rig

Steps = Iterator[tuple[str, Callable[[], object]]]
"""What to time, by name. Whatever happens between two steps is not timed."""


def each(options: Namespace) -> None:
    """The real jobs, run one at a time in this process, with the limits lifted."""
    groups = {kind: partial(_channel, kind=kind) for kind in MARKETPLACES}
    for title, steps in {**groups, "sources": _sources, "rules": _rules}.items():
        for count in (1000, options.skus):
            with rig() as shop, servers.running():
                stock, chance = goods(count, options.seed), random.Random(options.seed)
                shop.config["sync"] = {"interval": "1h"}
                times = [_timed(shop, *step) for step in steps(shop, stock, chance)]
            say(f"{title}, {count:,} SKUs", "; ".join(times))


def _timed(shop: Rig, name: str, action: Callable[[], object]) -> str:
    started_at = time.perf_counter()
    action()
    took = time.perf_counter() - started_at
    assert not shop.rows("SELECT error FROM jobs WHERE error IS NOT NULL")
    return f"{name} {took:.2f} s"


def _account_in_sync(shop: Rig, stock: dict[str, int], kind: str = "ozon") -> Any:
    account = getattr(shop.sandbox, kind)(offers=stock, requests_per_minute=None)
    in_sync(account, stock.items())
    shop.wms.replace(stock)
    return shop.connect(kind, account)


def _channel(shop: Rig, stock: dict[str, int], chance: random.Random, kind: str) -> Steps:
    account = _account_in_sync(shop, stock, kind)
    yield "first start in sync", shop.drain
    yield "catalogue", lambda: (shop.read_catalogues(), shop.drain())
    yield "read-back", lambda: (shop.read_back(), shop.drain())
    shop.wms.update(changes(stock, 0.1, chance))
    shop.sync()
    yield "writing 10%", shop.drain
    assert account.stocks() == shop.wms.stock
    for sku in chance.sample(list(stock), 1000):
        account.order(sku)
    yield "poll of 1,000 new orders", shop.poll
    yield "poll with 1,000 open", shop.poll


def _rules(shop: Rig, stock: dict[str, int], _: random.Random) -> Steps:
    _account_in_sync(shop, stock)
    shop.drain()
    skus = list(stock)
    shop.config["channels"]["ozon"]["warehouses"][0] |= {"buffer": 1, "percent": 80, "cap": 30}
    kits = range(0, len(skus) // 10, 3)
    shop.configure(kits={skus[n]: {skus[n + 1]: 2, skus[n + 2]: 1} for n in kits})
    yield "new rules and kits", partial(configuration.apply, shop.settings)


def _sources(shop: Rig, stock: dict[str, int], chance: random.Random) -> Steps:
    _account_in_sync(shop, stock)
    shop.drain()
    text, database = shop.folder / "stock.csv", shop.folder / "stock.db"
    yesterday = datetime.now(UTC) - timedelta(days=1)  # When its goods were last edited.
    moysklad = shop.sandbox.add(
        "moysklad", MoySklad(Site(shop.sandbox.url, lambda: yesterday), None)
    )

    def write_csv(stock: Mapping[str, int]) -> None:
        text.write_text("sku;quantity\n" + "".join(f"{sku};{n}\n" for sku, n in stock.items()))

    def write_sql(stock: Mapping[str, int]) -> None:
        database.unlink(missing_ok=True)
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("CREATE TABLE stock (sku, quantity)")
            connection.executemany("INSERT INTO stock VALUES (?, ?)", stock.items())

    def write_moysklad(stock: Mapping[str, int]) -> None:
        for sku, quantity in stock.items():
            moysklad.set(sku, quantity)

    sql = {"kind": "sql", "url": f"sqlite:///{database}", "query": "SELECT * FROM stock"}
    for config, write in [
        (shop.config["sources"]["wms"], shop.wms.replace),
        ({"kind": "file", "path": text.name}, write_csv),
        (sql, write_sql),
        (moysklad.config(), write_moysklad),
    ]:
        shop.config["sources"]["wms"] = config
        shop.save()
        write(stock)
        shop.sync()
        controls.approve(shop.settings, who="benchmark")  # MoySklad has another warehouse.
        stock |= changes(stock, 0.01, chance)
        write(stock)
        yield f"{config['kind']}, 1% changed", shop.sync
        assert dict(shop.rows("SELECT sku, quantity FROM stock WHERE NOT missing")) == stock


def cold_start(options: Namespace) -> None:
    for count in (1000, options.skus):
        with rig() as shop:
            stock = goods(count, options.seed)
            ozon = shop.add("ozon", shop.sandbox.ozon(offers=stock, requests_per_minute=None))
            shop.wms.replace(stock)
            times = []
            for _ in range(2):
                started_at = time.perf_counter()
                done = shop.cli("run", "--once", timeout=1800)
                times.append(time.perf_counter() - started_at)
                assert (done.returncode, ozon.stocks()) == (0, stock), done.output
        say(
            f"`run --once`, {count:,} SKUs, limits lifted",
            f"{times[0]:.1f} s with an empty home; {times[1]:.1f} s the next time",
        )
