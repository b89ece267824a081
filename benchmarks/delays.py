"""How soon a sell-out arrives, and how much of the allowance is used, at the real limits."""

import random
import time
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from benchmarks.measures import say, spread
from benchmarks.rig import MARKETPLACES, Rig, goods, in_sync, rig, until


def by_hook(options: Namespace) -> None:
    _sell_outs("by hook", options, hook=True, seconds=60)


def by_polling(options: Namespace) -> None:
    _sell_outs("by polling every 30 s", options, hook=False, seconds=90)


def allowance(options: Namespace) -> None:
    """100,000 listings wait, and meanwhile some of them sell out."""
    stock = goods(100_000, options.seed)
    with rig() as shop:
        ozon = shop.add("ozon", shop.sandbox.ozon(offers=stock))
        shop.wms.replace(stock)
        shop.run()
        until(lambda: ozon.log, every=0.1)
        for workers in (2, 4):
            shop.start_workers(*(f"extra{number}" for number in range(workers - 2)))
            for ozon.latency in (0.05, 2):
                _use_allowance(
                    shop, ozon, f"{workers} workers, {ozon.latency:g} s replies", options
                )


def _use_allowance(shop: Rig, ozon: Any, case: str, options: Namespace) -> None:
    last_in_line = sorted(shop.wms.stock)[-30_000:]  # A first load goes in the order of offers.
    started_at = time.time()
    sold = _sell(shop, ozon, last_in_line, random.Random(options.seed), hook=True, seconds=60)
    window = [write for write in ozon.log if started_at <= write.at < started_at + 60]
    listings = sum(len(write.items) for write in window)
    say(
        f"allowance, {case}",
        f"{len(window)} of 80 requests, {listings / 8000:.1%} of listings, {ozon.throttled} 429s",
    )
    arrived = _arrivals(ozon, sold)
    say("  sell-out, from the hook", spread([arrived[sku] - at for sku, at in sold.items()]))
    seen = shop.rows(
        """
        SELECT offer, extract(epoch FROM (
            SELECT min(finished_at) FROM runs WHERE kind = 'sync' AND finished_at > differs_since
        )) AS at
        FROM listings WHERE offer IN :skus
        """,
        skus=tuple(sold),
    )
    say("  from the sync that saw it", spread([arrived[r.offer] - float(r.at) for r in seen]))


def _sell_outs(case: str, options: Namespace, *, hook: bool, seconds: int) -> None:
    stock = goods(10_000, options.seed)
    with rig() as shop:
        ozon = shop.add("ozon", shop.sandbox.ozon(offers=stock))
        in_sync(ozon, stock.items())
        shop.wms.replace(stock)
        shop.run()
        sold = _sell(
            shop, ozon, list(stock), random.Random(options.seed), hook=hook, seconds=seconds
        )
        arrived = _arrivals(ozon, sold)
        delays = [arrived[sku] - at for sku, at in sold.items()]
        say(f"10,000 SKUs, change to write, {case}", f"{spread(delays)}, {ozon.throttled} 429s")


def _sell(
    shop: Rig, ozon: Any, skus: list[str], chance: random.Random, *, hook: bool, seconds: int
) -> dict[str, float]:
    """Sell SKUs out at random moments, none in its cooldown. Returns when each sold out."""
    sold, stop_at = {}, time.time() + seconds
    chance.shuffle(skus)
    while time.time() < stop_at:
        time.sleep(chance.uniform(0, 1.1))
        sku = next(s for s in skus if shop.wms.stock[s] and not ozon.writes(s))
        shop.wms.set(sku, 0)
        sold[sku] = time.time()
        if hook:
            shop.hook()
    until(lambda: all(ozon.stock(sku) == 0 for sku in sold), every=0.1, timeout=120)
    return sold


def _arrivals(ozon: Any, sold: Mapping[str, float]) -> dict[str, float]:
    return {
        item.sku: write.at
        for write in reversed(ozon.log)
        for item in write.items
        if item.sku in sold and item.quantity == 0
    }


def many_accounts(options: Namespace) -> None:
    stock = goods(12_000, options.seed)
    with rig() as shop:
        accounts = [shop.add(f"ozon{n}", shop.sandbox.ozon(offers=stock)) for n in range(50)]
        shop.wms.replace({"WARM-UP": 1})
        shop.run()
        shop.start_workers("extra1", "extra2")
        for account in accounts:
            account.latency = 0.05
        shop.wms.replace(stock)
        shop.hook()
        until(lambda: all(len(account.log) > 5 for account in accounts), every=0.1)
        started_at = time.time()
        until(lambda: time.time() > started_at + 60, every=1)
        used = [sum(0 <= w.at - started_at < 60 for w in each.log) / 80 for each in accounts]
        say(
            "50 accounts, 50 ms replies, 4 workers",
            f"{min(used):.1%} to {max(used):.1%} of each limit, "
            f"{sum(account.throttled for account in accounts)} 429s",
        )


def three_marketplaces(options: Namespace) -> None:
    stock = goods(100_000, options.seed)
    with rig() as shop:
        accounts = {
            kind: shop.add(kind, getattr(shop.sandbox, kind)(offers=stock)) for kind in MARKETPLACES
        }
        shop.wms.replace(stock)
        started_at = time.time()
        shop.start("run", "app", "run")
        until(lambda: all(each.stocks() == stock for each in accounts.values()), every=5)
        for kind, account in accounts.items():
            say(
                f"100,000 listings on {kind}, from a first start, real limits",
                f"exact after {account.log[-1].at - started_at:.0f} s; {account.write_requests} "
                f"writes, {account.requests.total()} requests, {account.throttled} throttled",
            )
