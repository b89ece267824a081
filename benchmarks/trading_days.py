"""Seeded days of trade: what buyers want, and what the warehouse and its books make of it."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Literal, NamedTuple, Protocol

CHANNELS = ("ozon", "wb", "yandex")
OPENS, CLOSES = 8, 22
CUT_OFF, SHIPPING, BOOKING = time(14), time(17), time(9)
POLL = timedelta(seconds=30)
# For the average SKU.
BUYERS_A_DAY, OFFLINE_SALES_A_DAY, DELIVERIES_A_DAY = 0.8, 0.2, 0.2
CANCELLED_SHARE = 0.08


class Source(NamedTuple):
    figure: Literal["on_hand", "free"]
    pace: Literal["live", "hourly", "next morning"]
    """`hourly` is read once an hour. `next morning` is live, but books orders at 09:00."""

    def is_read(self, now: datetime) -> bool:
        return self.pace != "hourly" or now.minute == 0


class Event(NamedTuple):
    kind: Literal["buyer", "offline sale", "delivery"]
    sku: str
    units: int = 1
    channel: str = ""
    cancels_after: timedelta | None = None


class Demand:
    """The same for every way of syncing. A SKU's name begins with its seed."""

    def __init__(self, start: datetime, *, days: int, step: timedelta, seeds: int, skus: int):
        self.step = step
        steps = timedelta(hours=CLOSES - OPENS) // step
        self.moments = [
            start + timedelta(days=day, hours=OPENS) + n * step
            for day in range(days)
            for n in range(steps + 1)
        ]
        self.stock: dict[str, int] = {}
        self.events: defaultdict[datetime, list[Event]] = defaultdict(list)
        for seed in range(1, seeds + 1):
            dice = random.Random(seed)
            for number in range(skus):
                self._add(f"{seed}-{number:05}", dice, steps)

    def _add(self, sku: str, dice: random.Random, steps: int) -> None:
        self.stock[sku] = dice.randint(1, 8)
        chance = dice.expovariate(1) / steps  # Some sell much faster than others.
        for moment in (each for each in self.moments if each.hour < CLOSES):
            events = self.events[moment]
            if dice.random() < chance * DELIVERIES_A_DAY:
                events.append(Event("delivery", sku, dice.randint(2, 8)))
            # After one sale, the next has only a poll interval in which to come unseen.
            window = 1.0
            while dice.random() < window * chance * (BUYERS_A_DAY + OFFLINE_SALES_A_DAY):
                events.append(_sale(sku, dice))
                window = POLL / self.step


def _sale(sku: str, dice: random.Random) -> Event:
    if dice.uniform(0, BUYERS_A_DAY + OFFLINE_SALES_A_DAY) < OFFLINE_SALES_A_DAY:
        return Event("offline sale", sku)
    cancels = dice.random() < CANCELLED_SHARE
    after = timedelta(minutes=dice.randint(10, 180)) if cancels else None
    return Event("buyer", sku, 1, dice.choice(CHANNELS), after)


@dataclass(eq=False)
class Order:
    sku: str
    channel: str
    ships_at: datetime
    cancels_at: datetime | None
    booked_at: datetime | None = None
    """When the source is to count it."""
    id: str = ""


class Market(Protocol):
    """The three marketplaces, and whatever keeps them in sync."""

    def sync(self, now: datetime, warehouse: "Warehouse") -> None: ...
    def shows(self, channel: str, sku: str) -> int: ...
    def place(self, order: Order) -> None: ...
    def end(self, order: Order, how: Literal["shipped", "cancelled", "out_of_stock"]) -> None: ...


@dataclass
class Tally:
    """Each by seed."""

    orders: Counter[str] = field(default_factory=Counter)
    oversold: Counter[str] = field(default_factory=Counter)
    free_hours: Counter[str] = field(default_factory=Counter)
    withheld_hours: Counter[str] = field(default_factory=Counter)


class Warehouse:
    def __init__(self, demand: Demand, source: Source, market: Market) -> None:
        self.demand, self.source, self.market = demand, source, market
        self.shelf = Counter(demand.stock)
        self.free = Counter(demand.stock)
        self.books = Counter(demand.stock)
        self.open: list[Order] = []
        self.unbooked: list[Order] = []
        self.exported: dict[str, int] = {}
        """The source's figures when it was last read."""
        self.uncounted: list[Order] = []
        """The orders that those figures do not know of."""
        self.tally = Tally()

    def trade(self) -> Tally:
        moments = self.demand.moments
        for now, then in zip(moments, [*moments[1:], moments[-1]], strict=True):
            self._end_orders(now)
            self._book(now)
            self.market.sync(now, self)
            self._measure((then - now) / timedelta(hours=1))
            for event in self.demand.events[now]:
                self._happen(event, now)
        return self.tally

    def _end_orders(self, now: datetime) -> None:
        for order in list(self.open):
            if order.cancels_at and order.cancels_at <= now:
                self._cancel(order, "cancelled")
            elif order.ships_at <= now and not self.shelf[order.sku]:
                self._cancel(order, "out_of_stock")
            elif order.ships_at <= now:
                self.open.remove(order)
                self.shelf[order.sku] -= 1
                order.booked_at = order.booked_at or self._booking_time(now)
                self.market.end(order, "shipped")

    def _cancel(self, order: Order, how: Literal["cancelled", "out_of_stock"]) -> None:
        self.open.remove(order)
        self.free[order.sku] += 1
        if order in self.unbooked:
            self.unbooked.remove(order)
        else:
            self.books[order.sku] += 1
        if order in self.uncounted:
            self.uncounted.remove(order)
        self.market.end(order, how)

    def _book(self, now: datetime) -> None:
        for order in [each for each in self.unbooked if each.booked_at and each.booked_at <= now]:
            self.unbooked.remove(order)
            self.books[order.sku] -= 1
        if self.source.is_read(now):
            self.exported = {sku: max(units, 0) for sku, units in self.books.items()}
            self.uncounted = list(self.unbooked)

    def _booking_time(self, now: datetime) -> datetime:
        return _at(BOOKING, now, days=1) if self.source.pace == "next morning" else now

    def _measure(self, hours: float) -> None:
        for sku, free in self.free.items():
            if free > 0:
                short = sum(max(free - self.market.shows(each, sku), 0) for each in CHANNELS)
                self.tally.free_hours[_seed(sku)] += free * hours
                self.tally.withheld_hours[_seed(sku)] += short / len(CHANNELS) * hours

    def _happen(self, event: Event, now: datetime) -> None:
        if event.kind == "delivery":
            self._move(event.sku, event.units)
        elif event.kind == "offline sale" and self.free[event.sku] > 0:
            self._move(event.sku, -1)
        elif event.kind == "buyer" and self.market.shows(event.channel, event.sku) > 0:
            self._take_order(event, now)

    def _move(self, sku: str, units: int) -> None:
        for count in (self.shelf, self.free, self.books):
            count[sku] += units

    def _take_order(self, event: Event, now: datetime) -> None:
        order = Order(
            event.sku,
            event.channel,
            ships_at=_at(SHIPPING, now, days=now.time() >= CUT_OFF),
            cancels_at=event.cancels_after and now + event.cancels_after,
            booked_at=self._booking_time(now) if self.source.figure == "free" else None,
        )
        self.tally.orders[_seed(order.sku)] += 1
        self.tally.oversold[_seed(order.sku)] += self.free[order.sku] <= 0
        self.free[order.sku] -= 1
        for orders in (self.open, self.unbooked, self.uncounted):
            orders.append(order)
        self.market.place(order)


def _at(hour: time, day: datetime, *, days: int) -> datetime:
    return datetime.combine(day.date() + timedelta(days=days), hour, day.tzinfo)


def _seed(sku: str) -> str:
    return sku.partition("-")[0]
