"""Shorthands for tests of orders and rules."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from app.db.engine import transaction
from app.stock import explain, report
from app.stock.topics import Topic

MOSCOW = ZoneInfo("Europe/Moscow")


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


def reported(topic):
    with transaction() as db:
        return report.section(db, Topic(topic), first=100).rows


def explained(name):
    with transaction() as db:
        return explain.explain(db, name)


def waits(name, channel="ozon"):
    (listing,) = (each for each in explained(name).listings if each.channel == channel)
    return [wait.why for wait in listing.waits]
