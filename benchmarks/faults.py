"""Plays the chaos suite's scenarios on default settings, and times the alert and the recovery.

Each group has a service of its own, and the groups run side by side for 20 minutes. Needs Linux.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measures import say
from benchmarks.rig import MARKETPLACES
from tests.support import faults
from tests.support.drill import Drill, drill
from tests.support.scenarios import outside, programs, servers
from tests.support.shop import skus
from tests.support.stage import Stage, every, stage

_PACE_PER_MINUTE = 40
_STAGGER_SECONDS = 8

_ozon = partial(outside.marketplace_out, channel="ozon")

SCENARIOS: dict[str, dict[str, Callable[[Drill], None]]] = {
    "frozen": {
        **{f"All workers frozen, run {n}": programs.all_workers_frozen for n in (1, 2, 3)},
        "One worker of two frozen": programs.one_worker_frozen,
        "A frozen worker resumed with an old batch": programs.worker_resumed_with_an_old_batch,
    },
    "killed": {
        "A busy child killed": programs.busy_child_killed,
        "A worker killed": programs.worker_killed,
        "Beat killed": programs.beat_killed,
        "The watchdog killed": programs.watchdog_killed,
        "A leaking task": programs.task_leaking,
        "A task that keeps killing its process": programs.task_killing_its_process,
        "`run` killed and started again": programs.run_killed_and_started_again,
        "Every program killed and started again": programs.everything_killed_and_started_again,
    },
    "servers": {
        "Redis connections half-open": servers.redis_connections_half_open,
        "Redis silent": servers.redis_silent,
        "Redis restarted empty": servers.redis_restarted_empty,
        "PostgreSQL restarted": servers.postgres_restarted,
        "PostgreSQL frozen": servers.postgres_frozen,
    },
    "outages": {
        "Ozon hanging": partial(_ozon, outage="hanging"),
        "Ozon dripping": outside.ozon_dripping,
        "Ozon failing": partial(_ozon, outage="down"),
        "Telegram hanging": outside.telegram_hanging,
    },
    "throttled": {
        "Ozon answering 429 to every account for 15 minutes": partial(
            outside.ozon_throttling_every_account, seconds=900
        ),
    },
    "sources": {
        "An empty source": partial(outside.source_out, kind="empty"),
        "A hanging source": partial(outside.source_out, kind="hang"),
        "An export that is not renewed (`alert_after` of 2 minutes)": outside.export_not_renewed,
        "Ozon refusing its key": partial(_ozon, outage="refusing its key"),
    },
}


def time_scenarios(shop: Stage, group: str) -> None:
    accounts = {"ozon": shop.sandbox.ozon(), "outlet": shop.sandbox.ozon()}
    with drill(shop, accounts, alert_after_seconds=120) as running:
        for title, scenario in SCENARIOS[group].items():
            alert, recovery, messages = running.play(scenario)
            told = "none" if alert is None else f"{alert:.0f} s"
            say(title, f"{told} | {recovery:.0f} s | {len(messages)}")
            for text in messages:
                print(f"  {title}:", text.partition("\n")[0], file=sys.stderr)


def measure_pace(shop: Stage, broken: str) -> None:
    """Changes come faster than the limits allow, so a channel at full pace uses every permit."""
    for name in MARKETPLACES:
        shop.add(name, getattr(shop.sandbox, name)(), requests_per_minute=_PACE_PER_MINUTE)
    shop.configure(sources={"wms": {"interval": "1s"}})
    shop.stock_up(skus(300), *shop.accounts.values())
    names, numbers = list(shop.wms.stock), count(6)
    others = {name: account for name, account in shop.accounts.items() if name != broken}
    shop.run()
    shop.wait(lambda: all(a.stocks() for a in shop.accounts.values()), "the first writes")
    time.sleep(30)  # Ozon's cooldown.

    def change() -> None:
        number = next(numbers)
        shop.wms.set(names[number % len(names)], 6 + number // len(names))

    with every(0.25, change):
        for outage, fault in {"well": nullcontext, **faults.OUTAGES}.items():
            shop.wait(lambda: not shop.value("SELECT count(cause) FROM gates"), "open gates")
            before = {name: account.write_requests for name, account in others.items()}
            with fault(shop.accounts[broken]):
                time.sleep(60)
            paces = (f"{n} {a.write_requests - before[n]}" for n, a in others.items())
            say(
                f"Writes in a minute, of {_PACE_PER_MINUTE}, with {broken} {outage}",
                ", ".join(paces),
            )


GROUPS = {
    **{group: partial(time_scenarios, group=group) for group in SCENARIOS},
    **{f"pace-{name}": partial(measure_pace, broken=name) for name in MARKETPLACES},
}


def _run_group(name: str, folder: Path) -> None:
    with stage(folder / name, patience=420) as shop:
        GROUPS[name](shop)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--keep", type=Path, help="a new folder to leave the logs and data in")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is called {', '.join(unknown)}")
    say("Fault", "Alert | Recovery | Messages")
    with (
        tempfile.TemporaryDirectory(prefix="stocksync-") as scratch,
        ProcessPoolExecutor(len(GROUPS), get_context("spawn")) as pool,
    ):
        running = {}
        for name in options.groups or GROUPS:
            running[name] = pool.submit(_run_group, name, options.keep or Path(scratch))
            time.sleep(_STAGGER_SECONDS)
        failures = [
            f"{name}: {run.exception()!r}" for name, run in running.items() if run.exception()
        ]
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
