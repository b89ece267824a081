"""`/healthz`, the page and the hook while something is down."""

import socket
from concurrent.futures import ThreadPoolExecutor

from app.db.engine import transaction
from tests.support.machine import free_port

TOKEN = "hook-token-0123456789"


def kinds(reply):
    return reply.status_code, [problem["kind"] for problem in reply.json["problems"]]


def call_hook(page):
    return page.post("/hooks/sync", headers={"Authorization": f"Bearer {TOKEN}"})


def test_healthz_is_200_only_while_syncing_works(shop, page, read, at_work):
    def fall_silent(seconds):
        with transaction() as db:
            since = f"now() - interval '{seconds} seconds'"
            db.run(f"UPDATE heartbeats SET started_at = {since}, worked_at = {since}")

    assert kinds(page.get("/healthz")) == (200, [])
    assert "stocksync_healthy 1.0" in page.get("/metrics").text

    fall_silent(35)
    assert page.get("/healthz").status_code == 503
    assert "Waiting for a sync" in read()

    fall_silent(60)
    assert kinds(page.get("/healthz")) == (503, ["worker_stalled"])
    assert "Stock is at risk" in read()
    assert "Ozon not updated" in read()


def test_without_redis_the_reason_is_given_and_a_hook_is_kept(shop, page, at_work, monkeypatch):
    shop.configure(web={"hook_token": TOKEN})
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}")

    assert kinds(page.get("/healthz")) == (503, ["redis_down"])
    assert (home := page.get("/")).status_code == 503
    assert "Redis is down" in home.text
    assert call_hook(page).status_code == 202
    assert shop.value("SELECT requested_at FROM jobs WHERE kind = 'sync'")


def test_everything_answers_while_postgresql_says_nothing(shop, page, monkeypatch):
    shop.configure(web={"hook_token": TOKEN})
    client = page.application.test_client
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(5) as callers:
        port = silent.getsockname()[1]
        monkeypatch.setenv("DATABASE_URL", f"postgresql://shop:marker-secret@127.0.0.1:{port}/shop")
        hook = callers.submit(call_hook, client())
        paths = ("/healthz", "/", "/items", "/metrics")
        healthz, home, items, metrics = callers.map(lambda path: client().get(path), paths)
        assert hook.result().status_code == 503

    assert kinds(healthz) == (503, ["database_down"])
    assert home.status_code == items.status_code == 503
    assert "Stock is at risk" in home.text and "The database is down" in home.text
    assert "PostgreSQL" in items.text
    assert 'kind="database_down"' in metrics.text
    assert all("marker-secret" not in each.text for each in (healthz, home, items, metrics))
