"""Oversold units and stock withheld from sale, over seeded days of trade.

Run it as `python -m benchmarks.trading`. It counts and does not time, so a busy machine will do.
"""

import os
import tempfile
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import click

from app.local.servers import embedded
from benchmarks.trading_days import Demand, Source, Tally, Warehouse
from benchmarks.trading_markets import Copy, Ideal, Product, product
from tests.support.databases import Databases


class Case(NamedTuple):
    source: Source
    figure: str
    order_lag: str
    right: bool = True


CASES = [
    Case(Source("on_hand", "live"), "on_hand", "15m"),
    Case(Source("on_hand", "hourly"), "on_hand", "15m"),
    Case(Source("on_hand", "next morning"), "on_hand", "next 10:00"),
    Case(Source("free", "live"), "free", "15m"),
    Case(Source("free", "hourly"), "free", "15m"),
    Case(Source("free", "next morning"), "free", "next 10:00"),
    Case(Source("on_hand", "next morning"), "on_hand", "15m", right=False),
    Case(Source("on_hand", "live"), "on_hand", "next 10:00", right=False),
    Case(Source("on_hand", "live"), "free", "15m", right=False),
    Case(Source("free", "live"), "on_hand", "next 10:00", right=False),
]
HEADERS = (
    *("the source", "configured as", "orders", "oversold: copy", "ideal", "stocksync"),
    *("withheld: ideal", "stocksync (worst seed)", "first advice"),
)


@click.command(help=__doc__)
@click.option("--days", default=5, show_default=True)
@click.option("--seeds", default=5, show_default=True)
@click.option("--skus", default=100, show_default=True, help="For each seed.")
@click.option("--step", type=click.Choice([1, 5, 15, 30]), default=30, help="Minutes; 30.")
@click.option("--case", "numbers", type=click.IntRange(1, len(CASES)), multiple=True, help="A row.")
def main(days: int, seeds: int, skus: int, step: int, numbers: Sequence[int]) -> None:
    zone = ZoneInfo("Europe/Moscow")
    start = datetime.combine(datetime.now(zone).date() + timedelta(days=1), time(), zone)
    demand = Demand(start, days=days, step=timedelta(minutes=step), seeds=seeds, skus=skus)
    _print_row(HEADERS)
    _print_row(["---"] * len(HEADERS))
    with tempfile.TemporaryDirectory() as home, embedded(Path(home)) as servers:
        os.environ.update(REDIS_URL=servers.redis_url, STOCKSYNC_HOME=home)
        databases = Databases(servers.database_url)
        for case in [CASES[number - 1] for number in numbers] or CASES:
            _print_row(_run(case, demand, databases))


def _run(case: Case, demand: Demand, databases: Databases) -> list[object]:
    copy, ideal = (Warehouse(demand, case.source, each).trade() for each in (Copy(), Ideal()))
    settings = {"figure": case.figure, "order_lag": case.order_lag}
    if case.source.pace == "hourly":
        settings |= {"interval": "1h", "max_age": "1d"}
    with product(databases, settings, list(demand.stock)) as market:
        real = Warehouse(demand, case.source, market).trade()
    worst = max(real.withheld_hours[seed] / hours for seed, hours in real.free_hours.items())
    return [
        f"`{case.source.figure}`, {case.source.pace}",
        f"`{case.figure}`, `{case.order_lag}`{'' if case.right else ' (wrong)'}",
        f"{real.orders.total():,}",
        *(f"{tally.oversold.total():,}" for tally in (copy, ideal, real)),
        _withheld(ideal),
        f"{_withheld(real)} ({worst:.1%})",
        _first_advice(market, demand),
    ]


def _withheld(tally: Tally) -> str:
    return f"{tally.withheld_hours.total() / tally.free_hours.total():.1%}"


def _first_advice(market: Product, demand: Demand) -> str:
    if not market.advice:
        return "none"
    at, advice = market.advice[0]
    hours = (at - demand.moments[0]) / timedelta(hours=1)
    return f'after {hours:g} h: `{advice.setting} = "{advice.value}"`'


def _print_row(cells: Sequence[object]) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
