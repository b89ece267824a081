"""What happens in the demo. Every figure that it tells is read off the sandbox or the clock."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import psutil

from app.errors import Problem
from app.local import daemons, processes
from app.local.demo.clock import Clock
from app.local.demo.shop import Shop
from app.local.demo.stage import SILENCE_SECONDS, SYNC_SECONDS
from app.local.service import Service
from app.sandbox.telegram import Telegram

Voice = Literal["scene", "event", "result", "telegram", "fault"]
Say = Callable[[Voice, str], None]

_WORKERS = ("worker1", "worker2")
_OZON_LISTINGS_A_SECOND = 130
_PATIENCE_SECONDS = 90
_STOPPING_SECONDS = 4
_SETTLING_SECONDS = SYNC_SECONDS + 1
_FREEZE_SECONDS = SILENCE_SECONDS + 3


def backlog_for(seconds: float) -> int:
    """As many listings as keep Ozon busy for a third of the demo, and 45 s at most."""
    return max(round(min(seconds / 3, 45) * _OZON_LISTINGS_A_SECOND / 100), 1) * 100


class _TimeUp(Exception):
    pass


class Story:
    def __init__(
        self, shop: Shop, telegram: Telegram, service: Service, clock: Clock, say: Say
    ) -> None:
        self._shop, self._telegram, self._service, self._say = shop, telegram, service, say
        self._clock = clock
        self._start_seconds = self._breath_seconds = 0.0

    def tell(self, breath_seconds: float = 0) -> bool:
        """As much as fits, then the comparison. Returns whether no listing is wrong.

        `breath_seconds` pass before each scene, for a person to read the last.
        """
        self._breath_seconds = breath_seconds
        self._telegram.on_message = lambda text: self._say("telegram", text)
        self._flow()
        try:
            self._sell_out()
            self._order()
            self._clear_backlog()
            self._freeze()
            self._trade()
        except _TimeUp:
            self._say("event", "Time is up. A longer --for tells more.")
        try:
            return self._compare()
        finally:
            self._telegram.on_message = None

    @property
    def _left(self) -> float:
        """Seconds until the service must be stopped, which takes about half as long as a start."""
        return self._clock.left - max(self._start_seconds / 2, _STOPPING_SECONDS)

    def _flow(self) -> None:
        """However short the demo: with no worker up, there would be nothing to compare."""
        shop = self._shop
        self._say("scene", "Stock flows")
        self._say("event", f"A delivery has raised {len(shop.delivered):,} SKUs in the warehouse.")
        took = self._wait("Ozon's first write", lambda: shop.ozon.write_requests, cut=False)
        self._say("result", f"The workers are up, and Ozon got its first write after {took:.1f} s.")
        self._start_seconds = self._clock.elapsed
        if self._left < 0:
            self._say("event", "Starting and stopping alone take longer than --for allows.")

    def _sell_out(self) -> None:
        shop, ozon = self._shop, self._shop.ozon
        self._scene("An item sells out")
        # Of all that wait, the best stocked is the last in line.
        waiting = shop.differing(ozon) or shop.delivered
        most = max(map(shop.on_shelf, waiting))
        last = [sku for sku in waiting if shop.on_shelf(sku) == most]
        sku = last[len(last) // 2]
        self._say("event", f"{sku} runs out in the warehouse, and Ozon offers {ozon.stock(sku)}.")
        shop.count(sku, 0)
        took = self._wait("the sell-out", lambda: ozon.stock(sku) == 0)
        behind = len(shop.differing(ozon))
        ahead = f", ahead of {behind:,} changes that still wait" if behind else ""
        self._say("result", f"Ozon shows 0 after {took:.1f} s{ahead}.")

    def _order(self) -> None:
        shop = self._shop
        self._scene("An order on one marketplace lowers the others")
        sku, markets = shop.next_sku(at_least=2), shop.markets.values()
        self._say("event", f"A buyer on Wildberries orders 1 of the {shop.on_shelf(sku)} {sku}.")
        shop.order(sku, shop.markets["Wildberries"])
        left = shop.should_show(sku)
        took = self._wait("the order", lambda: all(each.stock(sku) == left for each in markets))
        self._say(
            "result",
            f"Ozon and Yandex Market show {left} after {took:.1f} s. "
            f"The warehouse has not heard of the order, and still says {shop.on_shelf(sku)}.",
        )

    def _clear_backlog(self) -> None:
        ozon = self._shop.ozon
        self._scene("The backlog drains at Ozon's pace")
        self._wait("the backlog", lambda: not self._shop.differing(ozon))
        self._say(
            "result",
            f"Ozon took {sum(len(write.items) for write in ozon.log):,} figures in "
            f"{len(ozon.log)} requests over {ozon.log[-1].at - ozon.log[0].at:.0f} s. "
            f"It allows {ozon.requests_per_minute:.0f} a minute. Answers of 429: {ozon.throttled}.",
        )

    def _freeze(self) -> None:
        if self._left < self._breath_seconds + _FREEZE_SECONDS + self._start_seconds:
            self._say("event", "No time is left to freeze the workers. A longer --for shows that.")
            return
        shop, telegram = self._shop, self._telegram
        self._scene("The workers freeze")
        sku = shop.next_sku(at_least=20)
        figures = [shop.on_shelf(sku) - sold for sold in (3, 8, 15)]
        heard, written = len(telegram.texts), len(shop.ozon.writes(sku))
        with _frozen_workers() as pids:
            frozen_at = time.monotonic()
            numbers = " and ".join(map(str, pids.values()))
            self._say("event", f"SIGSTOP to pids {numbers}: they are alive, and do no work.")
            for figure in figures:
                time.sleep(1)
                shop.count(sku, figure)
                self._say("event", f"{sku} falls to {figure} in the warehouse.")
            self._wait("the alert", lambda: "worker" in "".join(telegram.texts[heard:]))
            self._say("result", f"The alert came {_since(frozen_at)} after the freeze.")
            self._wait("the restart", lambda: _replaced(pids))
        self._say("result", f"The watchdog restarted both, {_since(frozen_at)} after it.")

        self._say("scene", "Only fresh figures go out")
        self._wait("the figure", lambda: shop.ozon.stock(sku) == figures[-1])
        sent = shop.ozon.writes(sku)[written:]
        self._say(
            "result" if {*sent} == {figures[-1]} else "fault",
            f"{sku} went through {', '.join(map(str, figures))} meanwhile. "
            f"Ozon was sent: {', '.join(map(str, sent))}.",
        )

    def _trade(self) -> None:
        if self._left < self._breath_seconds + 2 * _SETTLING_SECONDS:
            return
        shop = self._shop
        self._scene("The shop goes on trading")
        self._say("event", f"Look around meanwhile: {self._service.addresses.get('web', '')}")
        while self._left > _SETTLING_SECONDS:
            # A shipment may take two writes, and Ozon's cooldown lies between them.
            shop.trade(may_ship=self._left > shop.ozon.item_cooldown + 2 * _SETTLING_SECONDS)
            time.sleep(1)
            self._service.check()
        counts = (f"{what.capitalize()}: {count:,}." for what, count in shop.trades.items())
        self._say("result", " ".join(counts))

    def _compare(self) -> bool:
        shop = self._shop
        self._say("scene", "The marketplaces, against the warehouse less open orders")
        daemons.wait_for(self._settled, seconds=_PATIENCE_SECONDS)
        differences = shop.differences()
        for title, (waiting, wrong) in differences.items():
            right = shop.listings - len(waiting) - len(wrong)
            rest = f", and {len(waiting):,} are queued with the right figure" if waiting else ""
            self._say(
                "fault" if wrong else "result",
                f"{title}: {right:,} of {shop.listings:,} listings are right{rest}.",
            )
            for sku in wrong[:3]:
                shown = shop.markets[title].stock(sku)
                self._say("fault", f"{sku} shows {shown}, not {shop.should_show(sku)}.")
        return not any(each.wrong for each in differences.values())

    def _settled(self) -> bool:
        time.sleep(0.1)
        self._service.check()
        if self._left > 0:
            return not any(map(self._shop.differing, self._shop.markets.values()))
        return not any(each.wrong for each in self._shop.differences().values())

    def _scene(self, title: str) -> None:
        if self._left < self._breath_seconds + _SETTLING_SECONDS:
            raise _TimeUp
        time.sleep(self._breath_seconds)
        self._say("scene", title)

    def _wait(self, what: str, happened: Callable[[], object], *, cut: bool = True) -> float:
        """Returns how many seconds it took. With `cut`, it gives way when time is up."""
        started_at = time.monotonic()
        while not happened():
            self._service.check()
            if cut and self._left <= 0:
                raise _TimeUp
            if time.monotonic() - started_at > _PATIENCE_SECONDS:
                raise Problem(f"The demo waited {_PATIENCE_SECONDS} s for {what} in vain.")
            time.sleep(0.05)
        return time.monotonic() - started_at


@contextmanager
def _frozen_workers() -> Iterator[dict[str, int]]:
    """Yields their pids. Any that are still there after the block are thawed."""
    pids = {name: pid for name, pid in sorted(processes.programs().items()) if name in _WORKERS}
    frozen = [each for pid in pids.values() for each in daemons.family(psutil.Process(pid))]
    try:
        daemons.send(frozen, signal.SIGSTOP)
        yield pids
    finally:
        daemons.send(frozen, signal.SIGCONT)


def _replaced(pids: dict[str, int]) -> bool:
    programs = processes.programs()
    return all(programs.get(name, pid) != pid for name, pid in pids.items())


def _since(moment: float) -> str:
    return f"{time.monotonic() - moment:.1f} s"
