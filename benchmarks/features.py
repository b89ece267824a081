"""Each kind of source, and the jobs that the other benchmarks do not time."""

import random
import sqlite3
import time
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import closing

from app.local import servers
from app.stock import configuration
from benchmarks.measures import say
from benchmarks.rig import Rig, changes, goods, in_sync, rig


def each(options: Namespace) -> None:
    """The real jobs, run one at a time in this process, with the limits lifted."""
    for count in (1000, options.skus):
        with rig() as shop, servers.running():
            stock = goods(count, options.seed)
            times = _time_features(shop, stock, random.Random(options.seed))
        say(f"{count:,} SKUs", "; ".join(f"{name} {took:.2f} s" for name, took in times.items()))


def _time_features(shop: Rig, stock: dict[str, int], chance: random.Random) -> dict[str, float]:
    times = {}

    def timed(name: str, action: Callable[[], object]) -> None:
        configuration.apply(shop.settings)
        started_at = time.perf_counter()
        action()
        times[name] = time.perf_counter() - started_at
        assert not shop.rows("SELECT error FROM jobs WHERE error IS NOT NULL")

    ozon = shop.connect("ozon", shop.sandbox.ozon(offers=stock, requests_per_minute=None))
    shop.configure(sync={"interval": "1h"})
    in_sync(ozon, stock.items())
    shop.wms.replace(stock)
    timed("first start in sync", shop.drain)
    timed("catalogue", lambda: (shop.read_catalogues(), shop.drain()))
    timed("read-back", lambda: (shop.read_back(), shop.drain()))
    for sku in chance.sample(list(stock), 1000):
        ozon.order(sku)
    timed("poll of 1,000 new orders", shop.poll)
    timed("poll with 1,000 open", shop.poll)

    for kind, (config, write) in _sources(shop).items():
        shop.config["sources"]["wms"] = config
        shop.save()
        stock |= changes(stock, 0.01, chance)
        write(stock)
        timed(f"{kind} sync, 1% changed", shop.sync)

    skus = list(stock)
    shop.config["channels"]["ozon"]["warehouses"][0] |= {"buffer": 1, "percent": 80, "cap": 30}
    kits = range(0, len(skus) // 10, 3)
    shop.config["kits"] = {skus[n]: {skus[n + 1]: 2, skus[n + 2]: 1} for n in kits}
    shop.save()
    started_at = time.perf_counter()
    configuration.apply(shop.settings)
    times["new rules and kits"] = time.perf_counter() - started_at
    return times


def _sources(shop: Rig) -> dict[str, tuple[dict[str, str], Callable[[Mapping[str, int]], None]]]:
    text, database = shop.folder / "stock.csv", shop.folder / "stock.db"

    def write_csv(stock: Mapping[str, int]) -> None:
        text.write_text("sku;quantity\n" + "".join(f"{sku};{n}\n" for sku, n in stock.items()))

    def write_sql(stock: Mapping[str, int]) -> None:
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("CREATE TABLE stock (sku, quantity)")
            connection.executemany("INSERT INTO stock VALUES (?, ?)", stock.items())

    sql = {"kind": "sql", "url": f"sqlite:///{database}", "query": "SELECT * FROM stock"}
    return {
        "http": (shop.config["sources"]["wms"], shop.wms.replace),
        "file": ({"kind": "file", "path": text.name}, write_csv),
        "sql": (sql, write_sql),
    }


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
