"""What a usual shop, an idle day and a very large catalogue cost."""

import random
import time
import timeit
from argparse import Namespace
from statistics import median

import openpyxl
import requests

from app.db.engine import transaction
from app.jobs import controls
from app.jobs.account import Account
from app.ledger import access, claims
from benchmarks.measures import MIB, PeakMemory, cpu_seconds, say
from benchmarks.rig import MARKETPLACES, Rig, changes, goods, in_sync, rig, until

_CHANGES = "SELECT sum(changed) FROM runs"
_SYNC_SECONDS = """
    SELECT extract(epoch FROM finished_at - started_at) FROM runs
    WHERE kind = 'sync' AND status = 'done' AND changed = :changed AND id > :after
"""


def usual_shop(options: Namespace) -> None:
    stock, chance = goods(20_000, options.seed), random.Random(options.seed)
    with rig() as shop:

        def export() -> None:
            workbook = openpyxl.Workbook(write_only=True)
            sheet = workbook.create_sheet()
            for row in [("Артикул", "Остаток"), *stock.items()]:
                sheet.append(row)
            workbook.save(shop.folder / "draft.xlsx")
            (shop.folder / "draft.xlsx").replace(shop.folder / "stock.xlsx")

        export()
        shop.config["sources"]["wms"] = {"kind": "file", "path": "stock.xlsx"}
        accounts = [
            shop.add(kind, getattr(shop.sandbox, kind)(offers=stock, requests_per_minute=None))
            for kind in MARKETPLACES
        ]
        shop.run()
        with PeakMemory(lambda: shop.programs(servers=True), every=0.5) as memory:
            # Enough exports for every child to have read one.
            for _ in range(30):
                stock |= changes(stock, 0.01, chance)
                export()
                chance.choice(accounts).order(chance.choice(list(stock)))
                before = shop.value(_CHANGES)
                shop.hook()
                until(lambda t=before: shop.value(_CHANGES) != t, every=0.1)
        say(
            "20,000 SKUs from xlsx, three accounts, orders on, with PostgreSQL and Redis",
            f"{memory.total_mib * MIB / 1e6:.0f} MB PSS",
        )


def idle(options: Namespace) -> None:
    stock = goods(100_000, options.seed)
    with rig() as shop:
        ozon = shop.add("ozon", shop.sandbox.ozon(offers=stock, requests_per_minute=None))
        in_sync(ozon, stock.items())
        shop.wms.replace(stock)
        shop.run()
        until(lambda: shop.value("SELECT max(autovacuum_count) FROM pg_stat_user_tables"), every=1)
        _quiet(shop)
        ours, everything = shop.programs(), shop.programs(servers=True)
        before, stop_at = (cpu_seconds(ours), cpu_seconds(everything)), time.time() + 90
        until(lambda: time.time() > stop_at, every=1)
        say(
            "idle at 100,000 SKUs, 90 s",
            f"{(cpu_seconds(ours) - before[0]) / 90:.1%} of a core; "
            f"{(cpu_seconds(everything) - before[1]) / 90:.1%} with PostgreSQL and Redis",
        )
        size = "SELECT pg_database_size(current_database())"
        bytes_before = shop.value(size)
        times = [shop.cycle_seconds(ozon, 0) for _ in range(2880)]
        say(
            "2,880 unchanged cycles, back to back",
            f"{(shop.value(size) - bytes_before) / 1e6:.1f} MB of growth; "
            f"median {median(times):.3f} s",
        )


def _quiet(shop: Rig) -> None:
    busy = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'"
    until(lambda: not shop.value(busy), every=1)


def scale(options: Namespace) -> None:
    """The channel is paused, so that every listing waits."""
    for count in options.sizes:
        with rig() as shop:
            _one_size(shop, count, options)


def _one_size(shop: Rig, count: int, options: Namespace) -> None:
    stock, chance = goods(count, options.seed), random.Random(options.seed)
    places = {1: "North", 2: "South", 3: "East"}
    shop.add("ozon", shop.sandbox.ozon(warehouses=places, offers=stock, requests_per_minute=None))
    for warehouse in shop.config["channels"]["ozon"]["warehouses"]:
        warehouse["from"] = [places[warehouse["id"]]]
    shop.configure(sync={"interval": "1h"}, sources={"wms": {"timeout": "5m"}})
    shop.wms.replace({("WARM-UP", place): 1 for place in places.values()})
    shop.run()
    controls.pause(shop.settings, "ozon", who="benchmark")

    def sync_seconds(changed: int) -> float:
        this_one = {"changed": changed, "after": shop.value("SELECT max(id) FROM runs")}
        shop.hook()
        until(lambda: shop.value(_SYNC_SECONDS, **this_one), every=0.2)
        return float(shop.value(_SYNC_SECONDS, **this_one))

    def one_per_cent() -> float:
        shop.wms.update(changed := changes(rows, 0.01, chance))
        rows.update(changed)
        return sync_seconds(len(changed))

    rows = {(sku, place): n for sku, n in stock.items() for place in places.values()}
    with PeakMemory(shop.programs, every=1) as memory:
        shop.wms.update(rows)
        first = sync_seconds(len(rows))
        later = [one_per_cent() / len(rows) * 1e6 for _ in range(options.repeats)]
    say(
        f"{count:,} SKUs × 3 warehouses",
        f"first sync {first / len(rows) * 1e6:.1f} µs a row, 1% changed "
        f"{median(later):.1f} µs a row ({min(later):.1f} to {max(later):.1f}); "
        f"largest process {memory.largest_mib:.0f} MiB RSS",
    )
    account = Account(shop.settings, "ozon")

    def claim() -> None:
        with transaction(commit=False, prepare=True) as db:
            db.run("UPDATE channels SET paused_at = NULL")
            allowed = access.current(db, "ozon")
            assert claims.claim(db, allowed, account.channel.limits, account.timers, number=0)

    actions = {
        "claim": claim,
        **{name: lambda name=name: shop.cli(name) for name in ("--help", "status")},
        "explain": lambda: shop.cli("explain", next(iter(stock))),
        **{p: lambda p=p: requests.get(shop.url + p) for p in ("/", "/healthz", "/metrics")},
    }
    times = (
        f"{name} {median(timeit.repeat(action, number=1, repeat=7)) * 1000:.0f} ms"
        for name, action in actions.items()
    )
    say(f"  with {len(rows):,} listings waiting", ", ".join(times))
