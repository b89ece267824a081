"""Marketplaces, sources and Telegram fail, and whatever does not depend on them goes on."""

import time
from contextlib import ExitStack, contextmanager

from tests.support import faults

_TOLD_AS = {"throttling": "got HTTP 429", "refusing its key": "is refused"}


def marketplace_out(drill, channel, outage):
    """`outage` is one of `faults.OUTAGES`."""
    with drill.during(faults.OUTAGES[outage](drill.accounts[channel])):
        drill.hear(f'Channel "{channel}" {_TOLD_AS.get(outage, "is failing")}')
        drill.see_others_go_on(channel)
        assert not drill.is_exact(channel)


def ozon_dripping(drill):
    with drill.during(faults.failing(drill.accounts["ozon"], "drip")):
        drill.hear('Channel "ozon" is failing')
        drill.see_others_go_on("ozon")


def ozon_throttling_every_account(drill, seconds):
    with drill.during(_throttling(drill.accounts["ozon"], drill.accounts["outlet"])):
        ends_at = time.monotonic() + seconds
        drill.hear('Channel "ozon" got HTTP 429')
        drill.hear('Channel "outlet" got HTTP 429')
        time.sleep(max(ends_at - time.monotonic(), 0))


@contextmanager
def _throttling(*accounts):
    with ExitStack() as stack:
        for account in accounts:
            stack.enter_context(faults.failing(account, "throttle"))
        yield


def telegram_hanging(drill):
    """A mistyped config gives it something to tell. Times count from Telegram's return."""
    stage = drill.stage
    given_up = "SELECT true FROM conditions WHERE kind = 'alerts_undelivered'"
    stage.telegram.fail("hang")
    stage.path.write_text("[sources.wms\n")
    drill.wait(lambda: stage.value(given_up), "Telegram to be given up")
    drill.see_others_go_on()
    stage.telegram.heal()
    drill.strike()
    assert "Repeat of #" in drill.hear("The last edit of the config cannot be used")
    stage.save()


def source_out(drill, kind):
    """`kind` is a fault of the sandbox. The last good figures stand, and the other source works."""
    before = drill.accounts["ozon"].stocks()
    with drill.during(faults.failing(drill.wms, kind)):
        drill.hear('Source "wms" cannot be read')
        drill.sell_out()
        drill.await_stock("outlet")
        assert drill.accounts["ozon"].stocks() == before


def export_not_renewed(drill):
    with drill.during(_abandoned(drill.export)):
        drill.hear('Source "export" has had no new export')
        drill.see_others_go_on("outlet")


@contextmanager
def _abandoned(export):
    export.renewed = False
    try:
        yield
    finally:
        export.renewed = True
