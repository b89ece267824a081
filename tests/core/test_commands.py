from tests.support.shop import skus


def test_run_once_syncs_and_a_second_run_sends_nothing(shop, wms, ozon):
    shop.stock_up(skus(1000), ozon)
    wms.set("NOT-LISTED", 1)

    first = shop.cli("run", "--once")
    assert first.returncode == 0, first.output
    assert "1,000 figures confirmed, 10 write requests" in first.stdout
    assert "does not list: 1" in first.stdout
    assert ozon.stocks() == skus(1000)

    second = shop.cli("run", "--once")
    assert (second.returncode, ozon.write_requests) == (0, 10), second.output


def test_run_once_exits_1_naming_a_refused_item(shop, ozon):
    shop.stock_up(skus(100), ozon)
    ozon.refuse("SKU-000042", "PRODUCT_HAS_NOT_BEEN_TAGGED_YET")

    done = shop.cli("run", "--once")

    assert done.returncode == 1
    assert "SKU-000042" in done.stdout
    assert "PRODUCT_HAS_NOT_BEEN_TAGGED_YET" in done.stdout
    assert len(ozon.stocks()) == 99


def test_sync_says_at_once_that_no_worker_is_running(shop, ozon):
    done = shop.cli("sync", "--wait")

    assert done.returncode == 1
    assert "No worker is running" in done.stderr


def test_sync_waits_out_a_cooldown_but_not_an_outage(shop, sandbox, wms):
    ozon = shop.connect("ozon", sandbox.ozon(requests_per_minute=None, item_cooldown=3))
    shop.stock_up({"MUG": 5}, ozon)
    shop.start_worker()
    shop.start_beat()

    assert shop.cli("sync", "--wait").returncode == 0
    assert shop.cli("sync", "--wait", "--full").returncode == 0
    assert ozon.writes("MUG") == [5, 5]

    wms.set("MUG", 2)
    wms.fail("error", status=502)
    done = shop.cli("sync", "--wait")
    assert done.returncode == 1
    assert "502" in done.stdout

    wms.heal()
    ozon.revoke_key()
    done = shop.cli("sync", "--wait")
    assert done.returncode == 1
    assert "api_key" in done.stdout

    ozon.restore_key()
    done = shop.cli("sync", "--wait")
    assert (done.returncode, ozon.stock("MUG")) == (0, 2), done.output


def test_a_dry_run_shows_what_would_be_sent_and_leaves_nothing_to_send(shop, ozon):
    shop.stock_up({"UP": 9, "DOWN": 1, "GONE": 0, "SAME": 5, "NEW": 3}, ozon)
    for sku in ("UP", "DOWN", "GONE", "SAME"):
        ozon.set_stock(sku, 5)

    done = shop.cli("sync", "--dry-run")

    assert done.returncode == 0, done.output
    assert "5 offers match; 1 would go up, 1 down, 1 to zero, and 1 would be" in done.stdout
    assert done.stdout.splitlines()[1].split()[2:] == ["GONE", "5", "0"]
    assert ozon.write_requests == 0
    assert shop.value("SELECT count(desired) FROM listings") == 0
