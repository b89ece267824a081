from concurrent.futures import ThreadPoolExecutor

import requests

from app.net.lock import redis
from tests.support.waiting import wait_until

TOKEN = "hook-token-0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def test_however_many_calls_come_one_sync_runs_and_one_waits(shop, wms, ozon, start_web):
    shop.configure(web={"hook_token": TOKEN})
    shop.stock_up({"MUG": 5}, ozon)
    shop.cycle()
    hook = f"{start_web()}/hooks/sync"
    shop.start_worker()
    reads = wms.reads

    def call(_=None):
        return requests.post(hook, headers=BEARER, json={"MUG": 999}, timeout=30).status_code

    held = wms.fail("hold", times=1)
    assert call() == 202
    wait_until(lambda: held.hits, what="the first sync to be reading")
    wms.set("MUG", 2)
    with ThreadPoolExecutor(6) as callers:
        assert set(callers.map(call, range(60))) == {202}
    assert redis().llen("sync") <= 1
    held.release()

    idle = "SELECT requested_at IS NULL AND finished_at > started_at FROM jobs WHERE kind = 'sync'"
    wait_until(lambda: shop.value(idle) and ozon.stock("MUG") == 2, what="the write")
    assert wms.reads == reads + 2
    assert ozon.writes("MUG") == [5, 2]
