"""Shorthands for tests of orders and rules."""

from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from click.testing import CliRunner

from app.cli import stocksync
from app.db.engine import transaction
from app.errors import Problem
from app.stock import explain, report
from app.stock.topics import Topic

MOSCOW = ZoneInfo("Europe/Moscow")


class Ran(NamedTuple):
    exit_code: int
    output: str


def connect(shop, name, kind="ozon", *, warehouses=None, **options):
    """A further account, with its limits lifted."""
    given = {"warehouses": warehouses} if warehouses else {}
    account = getattr(shop.sandbox, kind)(requests_per_minute=None, **given)
    return shop.connect(name, account, **options)


def open_shop(shop, stock, *accounts, **source):
    """Stock up and sync. `source` goes into the source's settings."""
    shop.configure(sources={"wms": source})
    shop.stock_up(stock, *accounts)
    shop.cycle()


def set_rules(shop, channel="ozon", **rules):
    shop.config["channels"][channel]["warehouses"][0].update(rules)
    shop.save()


def day(number, hour, minute=0):
    """A time in the shop's zone. Day 1 is well ahead of the real time."""
    date = _TODAY + timedelta(days=1 + number)
    return datetime.combine(date, time(hour, minute), MOSCOW)


_TODAY = datetime.now(MOSCOW).date()


def command(*arguments):
    """Run a command in this process."""
    result = CliRunner().invoke(stocksync, list(map(str, arguments)), env={"COLUMNS": "200"})
    if isinstance(result.exception, Problem):
        return Ran(result.exception.exit_code, f"{result.output}{result.exception}")
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return Ran(result.exit_code, result.output)


def reported(topic):
    with transaction() as db:
        return report.section(db, Topic(topic), first=100).rows


def explained(name):
    with transaction() as db:
        return explain.explain(db, name)


def waits(name, channel="ozon"):
    (listing,) = (each for each in explained(name).listings if each.channel == channel)
    return [wait.why for wait in listing.waits]
