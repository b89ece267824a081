"""The watchdog's rounds, one at a time in this process, over a clock that the test moves."""

from app.alerts import courier
from app.db import heartbeats
from app.db.engine import transaction
from app.health import conditions
from app.health.watchdog import Watchdog

PROGRAMS = {"worker1@test": "worker", "worker2@test": "worker", "beat": "beat"}


class Watch:
    """`working` names the programs whose heartbeats go on as time passes."""

    def __init__(self, shop, clock):
        self.shop, self.clock = shop, clock
        self.telegram = shop.sandbox.telegram
        self.working = set(PROGRAMS)
        self.watchdog = Watchdog()
        self._heard = 0
        shop.configure(
            alerts={
                "telegram": self.telegram.config(),
                "dead_man_url": shop.sandbox.dead_man.url,
                "digest_at": False,
                "messages_per_minute": 60_000,
            }
        )

    def round(self):
        """Returns the messages that have arrived since the last one."""
        with transaction() as db:
            for name in self.working:
                heartbeats.worked(db, PROGRAMS[name], name)
        self.watchdog.check(self.shop.settings)
        courier.deliver(self.shop.settings)
        news, self._heard = self.telegram.texts[self._heard :], len(self.telegram.texts)
        return news

    def after(self, *, syncing=True, **duration):
        """A round, that long after the last and with the watch unbroken."""
        self.clock.advance(**duration)
        self.execute("UPDATE vigil SET checked_at = now()")
        if syncing:
            self.shop.cycle()
        return self.round()

    def settle(self):
        """The messages of the time that a problem takes to be closed."""
        return self.after(seconds=1) + self.after(seconds=31)

    def found(self, language="en"):
        return {c.kind: c for c in conditions.assess(self.shop.settings, language=language)}

    def execute(self, sql, **parameters):
        with transaction() as db:
            db.run(sql, **parameters)


def watched(shop, ozon, clock):
    """A shop that is in sync, and has been watched for ten minutes."""
    watch = Watch(shop, clock)
    shop.stock_up({"MUG": 5, "CUP": 3}, ozon)
    shop.cycle()
    assert watch.round() + watch.after(minutes=10) == []
    return watch
