"""Whole cycles with the limits lifted: stocksync, n8n, and a bare loop of the same calls."""

import random
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from statistics import median
from typing import Any

import requests
from celery import chord

from app.celery import celery
from app.health import queues
from app.sandbox import Sandbox
from benchmarks.measures import PeakMemory, say
from benchmarks.n8n import N8n, n8n
from benchmarks.rig import Rig, changes, goods, rig, until

Times = defaultdict[str, list[float]]
Cycle = Callable[[int], float]
"""Runs a cycle that makes this many writes, and returns its seconds."""

FIRST, UNCHANGED, CHANGED = "first push", "nothing changed", "1% changed"


def compare(options: Namespace) -> None:
    stock = goods(options.skus, options.seed)
    ours, our_memory = _stocksync(stock, options)
    floor = _floor(stock, options)
    theirs, their_memory = _n8n(stock, options) if options.n8n else ({}, None)
    for case in (UNCHANGED, CHANGED, FIRST):
        figure = f"{median(ours[case]):.3f} s; bare loop {median(floor[case]):.3f} s"
        if theirs:
            ratio = median(theirs[case]) / median(ours[case])
            figure += f"; n8n {median(theirs[case]):.3f} s, {ratio:.1f} times as long"
        say(f"{options.skus:,} SKUs, {case}", figure)
    figure = f"{our_memory.total_mib:.0f} MiB; largest process {our_memory.largest_mib:.0f} MiB RSS"
    if their_memory:
        ratio = their_memory.total_mib / our_memory.total_mib
        figure += f"; n8n {their_memory.total_mib:.0f} MiB, {ratio:.1f} times as much"
    say(f"{options.skus:,} SKUs, peak PSS", figure)


def _round(cycle: Cycle, wms: Any, account: Any, stock: Mapping[str, int], options: Namespace):
    """A first push, then unchanged and changed cycles by turns."""
    times: Times = defaultdict(list)
    chance = random.Random(options.seed)
    wms.replace(stock)
    times[FIRST].append(cycle(len(stock)))
    for _ in range(options.repeats):
        times[UNCHANGED].append(cycle(0))
        wms.update(changed := changes(wms.stock, 0.01, chance))
        times[CHANGED].append(cycle(len(changed)))
    assert account.stocks() == wms.stock, "the marketplace does not show what the source has"
    return times


def _merged(rounds: list[Times]) -> Times:
    return defaultdict(list, {case: [t for one in rounds for t in one[case]] for case in rounds[0]})


def _stocksync(stock: Mapping[str, int], options: Namespace) -> tuple[Times, PeakMemory]:
    """The first round is for memory, and is timed only if there is no other."""
    rounds = []
    for number in range(options.rounds + 1):
        with rig() as shop:
            ozon = shop.add("ozon", shop.sandbox.ozon(offers=stock, requests_per_minute=None))
            shop.configure(sync={"interval": "1h"})
            shop.wms.replace({"WARM-UP": 1})
            shop.run()

            def cycle(writes: int, shop: Any = shop, ozon: Any = ozon) -> float:
                return shop.cycle_seconds(ozon, writes)

            if number == 0:
                with PeakMemory(shop.programs, options.sample_every) as memory:
                    rounds.append(_round(cycle, shop.wms, ozon, stock, options))
            else:
                rounds.append(_round(cycle, shop.wms, ozon, stock, options))
            if number == options.rounds > 0:
                _time_celery_alone(shop, len(stock) // 100)
    return _merged(rounds[1:] or rounds), memory


def _time_celery_alone(shop: Rig, subtasks: int) -> None:
    """A first push's chords, for a channel that does not exist, so that each ends at once."""
    idle = celery.signature("tasks.push", ["nowhere"], immutable=True)
    celery.backend.result_consumer.consume_from = lambda _: None  # Nor does a worker listen.
    started_at = time.time()
    for _ in range(subtasks // 50):
        chord([idle.clone() for _ in range(50)], idle.clone(), app=celery).apply_async()
    until(lambda: not any(q.length for q in queues.measure(shop.settings).values()), every=0.02)
    say(f"{subtasks:,} subtasks with nothing to do", f"{time.time() - started_at:.3f} s")


def _n8n(stock: Mapping[str, int], options: Namespace) -> tuple[Times, PeakMemory]:
    with n8n(options.n8n, options.workflow) as peer, Sandbox() as sandbox:

        def one_round() -> Times:
            ozon = sandbox.ozon(offers=stock, requests_per_minute=None)
            peer.forget()
            return _round(
                lambda _: peer.cycle_seconds(sandbox.wms, ozon), sandbox.wms, ozon, stock, options
            )

        with PeakMemory(peer.programs, options.sample_every) as memory:
            rounds = [one_round()]
        rounds += [one_round() for _ in range(options.rounds)]
        if options.rounds:
            _time_backlog(peer, sandbox, stock)
    return _merged(rounds[1:] or rounds), memory


def _time_backlog(peer: N8n, sandbox: Sandbox, stock: Mapping[str, int]) -> None:
    """n8n sends in the source's order, so a sell-out waits, on average, for half of a run."""
    ozon = sandbox.ozon(offers=stock)
    peer.forget()
    with suppress(requests.Timeout):
        peer.cycle_seconds(sandbox.wms, ozon, pause=60 / 80, timeout=30)
    pace = (ozon.log[-1].at - ozon.log[0].at) / (len(ozon.log) - 1)
    say(
        f"n8n, sell-out while {len(stock):,} listings wait",
        f"mean {pace * len(stock) / 100 / 2:.0f} s (half a run, at its pace over 30 s)",
    )


def _floor(stock: Mapping[str, int], options: Namespace) -> Times:
    """One process that keeps what it sent in a dict: no record, no limits, no checks."""
    with Sandbox() as sandbox, requests.Session() as http:
        http.trust_env = False
        ozon = sandbox.ozon(offers=stock, requests_per_minute=None)
        config, sent = ozon.config(), {}
        http.headers.update({"Client-Id": config["client_id"], "Api-Key": config["api_key"]})

        def cycle(_: int) -> float:
            started_at = time.time()
            rows = (
                {"offer_id": row["sku"], "stock": row["quantity"], "warehouse_id": 7001}
                for row in http.get(sandbox.wms.url).json()
                if sent.get(row["sku"]) != row["quantity"]
            )
            while batch := list(islice(rows, 100)):
                http.post(f"{sandbox.url}/v2/products/stocks", json={"stocks": batch}).json()
                sent.update((row["offer_id"], row["stock"]) for row in batch)
            return time.time() - started_at

        return _round(cycle, sandbox.wms, ozon, stock, options)
