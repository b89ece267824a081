from concurrent.futures import ThreadPoolExecutor

import requests

from app.net.lock import redis
from app.stock import configuration
from tests.support.waiting import wait_until

TOKEN = "hook-token-0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def requested(shop):
    return [row.name for row in shop.rows("SELECT name FROM jobs WHERE requested_at IS NOT NULL")]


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
    assert requests.post(hook, b"x" * 65_537, headers=BEARER, timeout=30).status_code == 413


def test_the_hook_needs_its_token_and_is_off_without_one(shop, page, at_work):
    def call(header):
        return page.post("/hooks/sync", headers={"Authorization": header}).status_code

    assert {call(header) for header in ("", "Bearer", "Bearer None", f"Bearer {TOKEN}")} == {401}
    shop.configure(web={"hook_token": TOKEN})
    wrong = ("", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", "Bearer é")
    assert {call(header) for header in wrong} == {401}
    assert requested(shop) == []

    assert call(f"bearer  {TOKEN}") == 202
    assert requested(shop) == ["wms"]


def test_a_call_may_name_its_source(shop, wms, page):
    shop.configure(web={"hook_token": TOKEN}, sources={"shop": {"kind": "http", "url": wms.url}})
    configuration.apply(shop.settings)

    unknown = page.post("/hooks/sync?source=shed", headers=BEARER)
    assert (unknown.status_code, requested(shop)) == (404, [])
    assert "wms, shop" in unknown.json["error"]

    assert page.post("/hooks/sync?source=shop", headers=BEARER).status_code == 202
    assert requested(shop) == ["shop"]
