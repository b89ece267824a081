"""`stocksync check` tries everything for real, and writes no stock."""

import os
import time
from datetime import UTC, datetime, timedelta

import pytest
from redis import Redis

from tests.support.machine import free_port


@pytest.fixture
def stocked(shop, ozon):
    shop.stock_up({"MUG": 5, "TEE": 0}, ozon)


def test_all_is_tried_and_no_stock_is_written_or_stored(shop, sandbox, ozon):
    others = [m(requests_per_minute=None) for m in (sandbox.wildberries, sandbox.yandex_market)]
    for account in others:
        shop.connect(account.kind, account)
    shop.stock_up({"MUG": 5, "TEE": 0}, ozon, *others)
    alerts = {"telegram": sandbox.telegram.config(), "dead_man_url": sandbox.dead_man.url}
    shop.configure(alerts=alerts)

    done = shop.cli("check")

    assert done.returncode == 0, done.output
    assert done.stdout.count("2 of 2 SKUs match") == done.stdout.count("may write stock") == 3
    assert "Errors: 0. Warnings: 0." in done.stdout
    assert (len(sandbox.telegram.texts), len(sandbox.dead_man.pings)) == (1, 1)
    assert [account.write_requests for account in (ozon, *others)] == [0, 0, 0]
    assert shop.value("SELECT count(*) FROM stock") == 0
    assert ozon.key not in done.output


def test_one_failure_hides_no_other(command, shop, sandbox, ozon, stocked):
    second = shop.connect("second", sandbox.ozon(requests_per_minute=None))
    shop.config["channels"]["second"]["warehouses"][0]["id"] = 404
    alerts = {
        "telegram": sandbox.telegram.config(),
        "urls": [f"json://127.0.0.1:{free_port()}/"],
        "dead_man_url": f"{sandbox.url}/nowhere",
    }
    shop.configure(alerts=alerts)
    shop.wms.fail("error", status=503)
    ozon.revoke_key()
    sandbox.telegram.kicked = True

    code, said = command("check")

    assert code == 1
    assert "HTTP 503" in said
    assert "Ozon refused the key" in said
    assert f"no warehouse 404. It has: {second.warehouses[0]}" in said
    assert "bot was kicked" in said
    assert "error    json:" in said
    assert "dead-man URL answered HTTP 404" in said


def test_sources_and_keys_are_tried_with_both_servers_down(command, stocked, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgresql://me:hush-hush@127.0.0.1:{free_port()}/shop")
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}/0")

    code, said = command("check")

    assert code == 1
    for words in ("DATABASE_URL", "REDIS_URL", "Rows read: 2", "may write stock"):
        assert words in said
    assert "hush-hush" not in said


def test_a_redis_that_evicts_is_an_error(command, stocked, redis_url):
    with Redis.from_url(redis_url) as redis:
        before = redis.config_get("maxmemory")["maxmemory"]
        redis.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
        try:
            code, said = command("check")
        finally:
            redis.config_set("maxmemory-policy", "noeviction", "maxmemory", before)

    assert (code, "Set it to noeviction" in said) == (1, True)


def test_what_is_only_worth_knowing_leaves_the_exit_code_at_0(command, shop, ozon):
    export = shop.folder / "stock.csv"
    export.write_text("Артикул;Доступно\nMUG;5\nТEE;2\n7;1\nCAP;много\n")
    os.utime(export, (time.time() - 3 * 3600,) * 2)
    shop.config["sources"]["wms"] = {"kind": "file", "path": "stock.csv"}
    shop.configure(kits={"SET": {"mug": 2}})
    ozon.list_offers(["MUG", "TEE", "007", "CAP"])
    ozon.key_expires_at = datetime.now(UTC) + timedelta(days=5, hours=1)

    code, said = command("check")

    assert code == 0
    for words in (
        'quantity = "Доступно"',
        'row 5, "CAP": the quantity "много"',
        "3 h old, past alert_after",
        'set figure = "free"',
        "(days left: 5). Put a new one",
        'SKU "7", offer "007"',
        'SKU "ТEE", offer "TEE"',
        '"mug", for "SET" (did you mean "MUG"?)',
        "No alert destination is set",
        "No dead-man URL is set",
    ):
        assert words in said


def test_no_match_at_all_is_an_error_that_shows_both_sides(command, shop, ozon):
    shop.wms.replace({"4600000000017": 5})
    ozon.list_offers(["MUG"])

    code, said = command("check")

    assert code == 1
    assert 'The source has "4600000000017"; its offers are named like: "MUG"' in said


@pytest.mark.parametrize(
    ("rules", "words"),
    [({}, "several warehouses"), ({"from": ["Mian"]}, 'did you mean "Main"')],
)
def test_the_sources_warehouses_are_held_against_from(command, shop, ozon, rules, words):
    shop.connect("ozon", ozon, rules=rules)
    shop.stock_up({("MUG", "Main"): 5, ("MUG", "Shop"): 1}, ozon)

    code, said = command("check")

    assert (code, words in said) == (1, True)


def test_two_channels_on_one_account_are_an_error(command, shop, ozon, stocked):
    shop.connect("again", ozon)

    code, said = command("check")

    assert (code, '"ozon" and "again" are one account' in said) == (1, True)


def test_a_table_that_cannot_be_used_exits_2_after_the_other_checks(command, shop, ozon, stocked):
    shop.connect("ozon", ozon, rules={"exceptions": "missing.csv"})

    code, said = command("check")

    assert code == 2
    assert "missing.csv" in said
    assert "2 of 2 SKUs match" in said


def test_closed_gates_are_tested_at_once(command, shop, ozon, stocked):
    shop.cycle()
    shop.wms.set("MUG", 4)
    shop.sync()
    ozon.revoke_key()
    shop.push()
    shop.read_catalogues()
    ozon.restore_key()
    shop.drain()
    assert ozon.stock("MUG") == 5

    assert command("check")[0] == 0

    shop.drain()
    assert ozon.stock("MUG") == 4


def test_an_account_that_a_429_has_closed_gets_no_call(command, shop, ozon, stocked):
    ozon.fail("throttle", "write", times=1, retry_after=600)
    shop.cycle()
    calls = ozon.requests.total()

    code, said = command("check")

    assert (code, "left alone for 10 min" in said) == (1, True)
    assert ozon.requests.total() == calls


def test_a_429_during_the_check_ends_its_calls(command, ozon, stocked):
    ozon.fail("throttle", "catalogue", retry_after=600)

    assert command("check")[0] == 1

    assert (ozon.requests["catalogue"], ozon.requests["orders"]) == (1, 0)


def test_reads_wait_for_the_allowance_that_the_service_has_used(command, shop, sandbox):
    account = shop.connect("wb", sandbox.wildberries(), catalogue_interval="1s")
    shop.stock_up({"MUG": 5}, account)
    shop.configure(channels={"wb": {"reads_per_minute": 600}})
    shop.read_catalogues()
    shop.rows("UPDATE gates SET next_permit_at = now() + interval '1 hour' RETURNING 1")
    calls = account.requests.total()

    code, said = command("check")

    assert (code, "no request is allowed yet" in said) == (1, True)
    assert account.requests.total() == calls
