"""A channel and its sandbox account, driven as the ledger would drive them, with no database."""

import json
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

from pydantic import TypeAdapter

from app.channels import open_channel
from app.channels.protocol import Figure, OrderQuery
from app.settings.channels import ChannelSettings
from app.settings.timers import Timers

WAYS = {
    "ozon": ("ozon", {}),
    "wildberries": ("wildberries", {}),
    "yandex_market": ("yandex_market", {}),
    "yandex_market with groups": ("yandex_market", {"groups": True}),
}
MAIN, SECOND, FOREIGN = 11, 12, 13
_SETTINGS = TypeAdapter(ChannelSettings)


class StillClock:
    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)
        return self.now


class Market:
    """The account has three warehouses, of which the config names MAIN and SECOND."""

    def __init__(self, sandbox, way, **options):
        kind, usual = WAYS[way]
        defaults = {
            "warehouses": [MAIN, SECOND, FOREIGN],
            "offers": ["MUG", "TEE", "CAP"],
            "requests_per_minute": None,
        }
        self.account = getattr(sandbox, kind)(**defaults | usual | options)
        self.clock = sandbox.site.clock
        self.lines = {}
        """The last that polls said of each order and offer."""
        self._polled_at = None
        self.configure()

    def configure(self, timers=None, **changes):
        warehouses = [{"id": id, "source": "wms"} for id in (MAIN, SECOND)]
        table = self.account.config() | {"warehouses": warehouses} | changes
        self.channel = open_channel(_SETTINGS.validate_python(table), timers or Timers())

    def read(self, method, *arguments):
        """All pages. Each must take one request, and leave a cursor that can be stored."""
        items, cursor = [], None
        for _ in range(200):
            before = self.account.requests.total()
            page = partial(getattr(self.channel, method), *arguments)(cursor)
            assert self.account.requests.total() == before + 1
            items += page.items
            if (cursor := json.loads(json.dumps(page.next))) is None:
                return items
        raise AssertionError(f"{method} never ends")

    @cached_property
    def warehouses(self):
        return {each.id: each for each in self.read("warehouses") if each.id in (MAIN, SECOND)}

    def figures(self, stock, warehouse=MAIN):
        return [Figure(warehouse, self.account.offer(sku), n) for sku, n in stock.items()]

    def write(self, stock, warehouse=MAIN):
        return self.channel.write(self.figures(stock, warehouse), self.warehouses)

    def read_back(self, *skus, warehouse=MAIN):
        names = {self.account.offer(sku): sku for sku in skus}
        figures = self.read("read_back", self.warehouses[warehouse], list(names))
        assert all(figure.warehouse == warehouse for figure in figures)
        return {names[figure.offer]: figure.quantity for figure in figures}

    def poll(self):
        since = self._polled_at and self._polled_at - timedelta(minutes=1)
        still_open = {e.order: e.made_at for e in self.lines.values() if e.state == "open"}
        lines = self.read("orders", OrderQuery(since, self.clock(), still_open, self.warehouses))
        self._polled_at = self.clock()
        self.lines |= {(line.order, line.offer): line for line in lines}
        return lines

    def units(self, state):
        """How many units the polls so far leave in a state."""
        return sum(line.quantity for line in self.lines.values() if line.state == state)

    def findings(self, level):
        found = self.channel.examine(self.warehouses)
        return [finding.message for finding in found if finding.level == level]

    def answer(self, lane, status, body):
        """The next request of a lane gets this reply."""
        assert self.warehouses
        self.account.fail("error", lane, times=1, status=status, body=body)
