"""Plays scenarios on a running shop, and holds each to the same promises."""

import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.shop import skus
from tests.support.stage import every

_ALL_CLEAR = ("🟢", "no longer at risk")


class Result(NamedTuple):
    alert_seconds: float | None
    """From the fault's start to the message's arrival; None where none is called for."""
    recovery_seconds: float
    """From its end, or from its start if it is the service's to mend, until stock is exact."""
    messages: list[str]


class Export:
    """A file of stock, which its owner renews until told otherwise."""

    def __init__(self, path, stock):
        self.path, self.stock, self.renewed = path, stock, True
        self._lock = threading.Lock()
        self.renew()

    def renew(self):
        if not self.renewed:
            return
        with self._lock:
            draft = self.path.with_suffix(".draft")
            rows = (f"{sku},{quantity}\n" for sku, quantity in dict(self.stock).items())
            draft.write_text("".join(["sku,quantity\n", *rows]))
            draft.replace(self.path)


class Drill:
    """The channel "outlet" draws on the source "export", and every other on the WMS."""

    def __init__(self, stage, export):
        self.stage, self.export = stage, export
        self.wms, self.accounts, self.wait = stage.wms, stage.accounts, stage.wait
        self._unsold = iter(list(export.stock))

    def play(self, scenario):
        """Whatever it strikes with, the alert is closed, the stock exact, and no limit broken."""
        self.calm_down()
        self._first, self._alerts = len(self.stage.messages), {}
        scenario(self)
        self.await_stock(*self.accounts)
        recovered_at = max(self._written_at(account) for account in self.accounts.values())
        self.stage.await_programs()
        for words, alert in self._alerts.items():
            if "🔵" not in alert.text:
                self.wait(lambda w=words: self._heard(w, clear=True), f'the end of "{words}"')
        assert [name for name, account in self.accounts.items() if account.throttled] == []
        return Result(
            min((alert.at - self._struck_at for alert in self._alerts.values()), default=None),
            recovered_at - self._changed_at,
            [message.text for message in self.stage.messages[self._first :]],
        )

    def calm_down(self):
        """Waits for every problem to close, and forgets them, or they would count as flaps."""
        self.stage.rows("DELETE FROM crashes RETURNING 1")
        unfinished = """
            SELECT kind FROM conditions WHERE closed_at IS NULL
            UNION SELECT text FROM outbox WHERE status = 'waiting'
        """
        self.wait(lambda: not self.stage.rows(unfinished), "every problem to close")
        self.stage.rows("DELETE FROM conditions WHERE closed_at IS NOT NULL RETURNING 1")

    def strike(self):
        """A fault has just struck that the service must mend itself, and goods sell out."""
        self._struck_at = time.time()
        self.sell_out()

    @contextmanager
    def during(self, fault):
        """Holds a fault for the block. Goods sell out as it starts, and again as it ends."""
        self._struck_at = time.time()
        with fault:
            self.sell_out()
            yield
        self.sell_out()

    def sell_out(self):
        self.change(next(self._unsold), 0)

    def lower(self):
        """Returns the SKU, of which one unit is left."""
        self.change(sku := next(self._unsold), 1)
        return sku

    def change(self, sku, quantity):
        self._changed, self._changed_at = sku, time.time()
        self.wms.set(sku, quantity)
        self.export.stock[sku] = quantity
        self.export.renew()

    def hear(self, words):
        self._alerts[words] = self.wait(lambda: self._heard(words), f'an alert with "{words}"')
        return self._alerts[words].text

    def is_exact(self, channel):
        return self.accounts[channel].stocks() == self.wms.stock

    def await_stock(self, *channels):
        for channel in channels:
            self.wait(lambda name=channel: self.is_exact(name), f"exact stock on {channel}")

    def see_others_go_on(self, *channels):
        """A sell-out made now reaches every channel but these."""
        self.sell_out()
        self.await_stock(*(name for name in self.accounts if name not in channels))

    def _heard(self, words, *, clear=False):
        for message in self.stage.messages[self._first :]:
            if words in message.text and any(m in message.text for m in _ALL_CLEAR) == clear:
                return message
        return None

    def _written_at(self, account):
        return min(
            write.at
            for write in account.log
            if write.at > self._changed_at
            and any(item.sku == self._changed for item in write.items)
        )


@contextmanager
def drill(stage, accounts, *, alert_after_seconds):
    """Starts the service with these accounts, by channel, and returns once they are in sync."""
    export = Export(stage.folder / "export.csv", skus(300))
    source = {"kind": "file", "path": str(export.path), "alert_after": f"{alert_after_seconds}s"}
    stage.configure(sources={"export": source})
    for name, account in accounts.items():
        stage.add(name, account, source="export" if name == "outlet" else "wms")
    stage.stock_up(export.stock, *accounts.values())
    with every(alert_after_seconds / 2, export.renew):
        stage.run()
        made = Drill(stage, export)
        made.await_stock(*accounts)
        stage.await_programs()
        yield made
