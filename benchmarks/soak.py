"""Trades without a pause against a real `stocksync run` on default settings. Needs Linux.

`faults` strikes it with seeded random faults; `quiet` gives it none, and 100,000 listings to load.
"""

import argparse
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import psutil
from redis import Redis, RedisError

from app.jobs.sweep import HISTORY
from benchmarks.measures import say
from benchmarks.rig import goods
from tests.support import faults
from tests.support.machine import processes_in
from tests.support.stage import PROGRAMS, Stage, every, stage

_TRADES_PER_SECOND = 2
_SAMPLE_SECONDS = 10
_AGED_BY = {
    **{table: column for table, (column, _, which) in HISTORY.items() if which == "true"},
    "conditions": "closed_at",
    "outbox": "at",
    "samples": "at",
}


class Trade:
    """Buyers order some SKUs and the warehouse moves others, so that each has a known truth."""

    def __init__(self, shop: Stage, chance: random.Random) -> None:
        self.shop, self.chance = shop, chance
        names = list(shop.wms.stock)
        self.sold = dict.fromkeys(names[:500], 0)
        self.history = {sku: [shop.wms.stock[sku]] for sku in names[500:1000]}
        self.open_orders: list[tuple[str, str, str]] = []
        self.count = 0

    def step(self) -> None:
        self.count += 1
        self.chance.choices([self._order, self._close_order, self._move], [2, 1, 3])[0]()

    def _order(self) -> None:
        sku = self.chance.choice(list(self.sold))
        channel = self.chance.choice(list(self.shop.accounts))
        if self.shop.accounts[channel].stock(sku):
            self.open_orders.append((channel, self.shop.accounts[channel].order(sku), sku))
            self.sold[sku] += 1

    def _close_order(self) -> None:
        if self.open_orders:
            channel, order, sku = self.open_orders.pop(self.chance.randrange(len(self.open_orders)))
            if self.chance.random() < 0.5:
                self.shop.accounts[channel].ship(order)  # The warehouse books it tomorrow.
            else:
                self.shop.accounts[channel].cancel(order)
                self.sold[sku] -= 1

    def _move(self) -> None:
        sku = self.chance.choice(list(self.history))
        self.history[sku].append(0 if self.chance.random() < 0.1 else self.chance.randint(1, 999))
        self.shop.wms.set(sku, self.history[sku][-1])

    def wrong_now(self) -> list[tuple[str, str, int | None, int]]:
        due = {sku: max(n - self.sold.get(sku, 0), 0) for sku, n in self.shop.wms.stock.items()}
        return [
            (channel, sku, account.stock(sku), quantity)
            for channel, account in self.shop.accounts.items()
            for sku, quantity in due.items()
            if (account.stock(sku) or 0) != quantity
        ]

    def went_back(self) -> list[tuple[str, str]]:
        """Listings that were sent a figure older than one before it, or one that never was."""
        return [
            (channel, sku)
            for channel, account in self.shop.accounts.items()
            for sku, figures in self.history.items()
            if not _follows(account.writes(sku), figures)
        ]


def _follows(written: list[int], figures: list[int]) -> bool:
    place = 0
    for figure in written:
        if figure not in figures[place:]:
            return False
        place = figures.index(figure, place)
    return True


def _strikes(shop: Stage, chance: random.Random) -> dict[str, Callable[[], object]]:
    """What returns a context manager is held for a while; the rest is the service's to mend."""

    def worker() -> str:
        return chance.choice(["worker1", "worker2"])

    def account() -> object:
        return chance.choice(list(shop.accounts.values()))

    def write_fault(kind: str) -> Callable[[], object]:
        return lambda: faults.failing(account(), kind, "write")

    return {
        "workers frozen": lambda: faults.freeze(shop, "worker1", "worker2"),
        "a program frozen": lambda: faults.freeze(shop, chance.choice(PROGRAMS)),
        "a program killed": lambda: shop.program(chance.choice(PROGRAMS)).kill(),
        "a child killed": lambda: shop.program(worker()).children()[0].kill(),
        "a leak": lambda: faults.sabotage(shop, "wms", "leak"),
        "Redis half-open": shop.redis_link.forget_connections,
        "Redis silent": lambda: faults.silenced(shop.redis_link),
        "Redis restarted": lambda: faults.stopped(shop.servers.redis),
        "PostgreSQL half-open": shop.postgres_link.forget_connections,
        "PostgreSQL restarted": lambda: faults.stopped(shop.servers.postgres),
        "PostgreSQL frozen": lambda: faults.frozen(shop.servers.postgres),
        "a marketplace hanging": lambda: faults.failing(account(), "hang"),
        "a marketplace failing": lambda: faults.failing(account(), "error"),
        "a marketplace throttling": lambda: faults.failing(account(), "throttle"),
        "replies lost": write_fault("lose_reply"),
        "replies cut": write_fault("cut"),
        "writes landing late": write_fault("hold"),
        "the source empty": lambda: faults.failing(shop.wms, "empty"),
        "the source cut off": lambda: faults.failing(shop.wms, "cut"),
        "Telegram hanging": lambda: faults.failing(shop.telegram, "hang"),
    }


def _strike_until(end: float, shop: Stage, chance: random.Random) -> int:
    """Each kind once in a random order, then each again. Returns how many were struck."""
    strikes, struck = _strikes(shop, chance), 0
    while True:
        for name in chance.sample(list(strikes), len(strikes)):
            held, rest = chance.uniform(5, 40), chance.uniform(5, 25)
            if time.monotonic() + held + rest > end:
                return struck
            print(f"{time.strftime('%X')} {name}, {held:.0f} s", file=sys.stderr, flush=True)
            fault = strikes[name]()
            lasting = isinstance(fault, AbstractContextManager) and not isinstance(fault, Path)
            with fault if lasting else nullcontext():
                time.sleep(held)
            time.sleep(rest)
            struck += 1


class Gauges:
    def __init__(self, shop: Stage) -> None:
        self.shop = shop
        self.memory: list[float] = []
        self.keys: list[int] = []
        self.lasting_keys: list[int] = []

    def read(self) -> None:
        self.memory.append(sum(map(_own_kib, processes_in(self.shop.home))) / 1024)
        with suppress(RedisError), Redis.from_url(self.shop.servers.redis_url) as client:
            if space := client.info("keyspace").get("db0"):
                self.keys.append(space["keys"])
                self.lasting_keys.append(space["keys"] - space["expires"])


def _own_kib(process: psutil.Process) -> int:
    """Without mapped files, whose share depends on what else the machine runs."""
    with suppress(OSError):
        rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
        if found := re.search(r"Pss_Anon:\s+(\d+)", rollup):
            return int(found[1])
    return 0


def _unswept(shop: Stage) -> list[str]:
    """Makes all history 100 days older, and returns the tables that the service leaves it in."""
    for table, column in _AGED_BY.items():
        shop.rows(f"UPDATE {table} SET {column} = {column} - interval '100 days' RETURNING 1")
    # An alert that could not be delivered is kept until somebody retries or drops it.
    shop.rows("UPDATE outbox SET at = now() WHERE status = 'dead' RETURNING 1")
    old = "SELECT count(*) FROM {} WHERE {} < now() - interval '99 days'"
    for _ in range(150):
        if not (left := [t for t, c in _AGED_BY.items() if shop.value(old.format(t, c))]):
            break
        time.sleep(1)
    return left


def _by_quarter(readings: list[float]) -> list[float]:
    size = len(readings) // 4
    return [statistics.median(readings[n * size : (n + 1) * size]) for n in range(4)]


def _table_sizes(shop: Stage) -> dict[str, int]:
    tables = shop.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {name: shop.value(f"SELECT count(*) FROM {name}") for (name,) in tables}


def _open_shop(shop: Stage, *, quiet: bool, seed: int) -> None:
    shop.add("ozon", shop.sandbox.ozon())
    if not quiet:
        shop.add("wildberries", shop.sandbox.wildberries())
        shop.add("yandex_market", shop.sandbox.yandex_market())
    shop.stock_up(goods(100_000 if quiet else 3000, seed), *shop.accounts.values())
    shop.run()
    shop.await_programs()
    shop.wait(lambda: all(a.log for a in shop.accounts.values()), "the first writes")
    listings = len(shop.wms.stock) * len(shop.accounts)
    shop.wait(lambda: shop.value("SELECT count(*) FROM listings") == listings, "the catalogues")


def soak(shop: Stage, *, quiet: bool, minutes: float, seed: int) -> bool:
    _open_shop(shop, quiet=quiet, seed=seed)
    trade, gauges, before = Trade(shop, random.Random(seed)), Gauges(shop), _table_sizes(shop)
    end = time.monotonic() + minutes * 60
    with every(1 / _TRADES_PER_SECOND, trade.step), every(_SAMPLE_SECONDS, gauges.read):
        struck = 0 if quiet else _strike_until(end, shop, random.Random(seed))
        time.sleep(max(end - time.monotonic(), 0))
    while (wrong := trade.wrong_now()) and time.monotonic() < end + shop.patience:
        time.sleep(1)

    went_back, throttled = trade.went_back(), sum(a.throttled for a in shop.accounts.values())
    memory, keys = _by_quarter(gauges.memory), _by_quarter(gauges.keys)
    lasting = _by_quarter(gauges.lasting_keys)
    grown = {t: n - before[t] for t, n in _table_sizes(shop).items() if n > before[t]}
    say("Trades, faults", f"{trade.count}, {struck}")
    say("Wrong figures at the end", f"{len(wrong)}, after {time.monotonic() - end:.0f} s")
    say("Listings that went back to an older figure", str(len(went_back)))
    say("Requests over a limit", str(throttled))
    say("Alerts", str(len(shop.messages)))
    say("Memory by quarter", ", ".join(f"{each:.0f}" for each in memory) + " MiB")
    say("Redis keys by quarter", ", ".join(f"{each:.0f}" for each in keys))
    say("Of them, without an expiry", ", ".join(f"{each:.0f}" for each in lasting))
    say("Rows added", ", ".join(f"{table} {rows}" for table, rows in sorted(grown.items())))
    say("Tables that keep old history", ", ".join(unswept := _unswept(shop)) or "none")
    for each in [*wrong[:20], *went_back[:20]]:
        print(each, file=sys.stderr)
    for at, text in shop.messages:
        print(time.strftime("%X", time.localtime(at)), text.partition("\n")[0], file=sys.stderr)
    flat = memory[3] < memory[1] * 1.1 and lasting[3] < lasting[1] + 10
    return flat and not (unswept or wrong or went_back or throttled or (quiet and shop.messages))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("kind", choices=["faults", "quiet"])
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the logs and data in")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="stocksync-") as scratch,
        stage(options.keep or Path(scratch), patience=420) as shop,
    ):
        fine = soak(shop, quiet=options.kind == "quiet", minutes=options.minutes, seed=options.seed)
    sys.exit(0 if fine else 1)


if __name__ == "__main__":
    main()
