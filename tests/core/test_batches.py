"""What one request carries, on each marketplace."""

import pytest

from app.db.engine import transaction
from app.jobs.account import Account
from app.ledger import access, claims
from tests.support.shop import skus


def plan(shop, account, stock):
    shop.connect("market", account)
    shop.stock_up(stock, account)
    shop.read_catalogues()
    shop.poll()
    shop.sync()
    shop.read_back()


@pytest.mark.parametrize("kind", ["ozon", "wildberries", "yandex_market"])
def test_every_request_is_full_though_several_warehouses_wait(shop, sandbox, kind):
    account = getattr(sandbox, kind)(warehouses=(1, 2, 3), requests_per_minute=None)
    shop.connect("market", account)
    size = Account(shop.settings, "market").channel.limits.batch_size
    stock = {sku: 1 + number % 50 for number, sku in enumerate(skus(size))}
    plan(shop, account, stock)

    shop.drain()

    assert [len(write.items) for write in account.log] == [size] * 3
    assert [account.stocks(warehouse) for warehouse in (1, 2, 3)] == [stock] * 3


@pytest.fixture(params=["wildberries", "yandex_market"])
def shelves(shop, sandbox, request):
    """An account in sync, whose three warehouses each draw 50 mugs from a shelf of their own."""
    account = getattr(sandbox, request.param)(warehouses=(1, 2, 3), requests_per_minute=None)
    shop.connect("market", account)
    for warehouse in shop.config["channels"]["market"]["warehouses"]:
        warehouse["from"] = [f"Shelf {warehouse['id']}"]
    shop.save()
    shop.stock_up({("MUG", f"Shelf {number}"): 50 for number in (1, 2, 3)}, account)
    shop.cycle()
    return account


def test_the_warehouse_with_a_sell_out_goes_first(shop, shelves):
    shop.wms.update({("MUG", "Shelf 1"): 4, ("MUG", "Shelf 2"): 0, ("MUG", "Shelf 3"): 59})

    shop.cycle()

    assert [write.items for write in shelves.log[3:]] == [
        [("MUG", 2, 0)],
        [("MUG", 1, 4)],
        [("MUG", 3, 59)],
    ]


def test_a_warehouse_is_not_starved_by_another_that_is_always_more_urgent(shop, shelves):
    shop.wms.update({("MUG", "Shelf 2"): 59})
    shop.sync()

    for left in range(49, 29, -1):
        shop.wms.update({("MUG", "Shelf 1"): left})
        shop.sync()
        shop.push("market")

    assert shelves.stock("MUG", 2) == 59


def test_of_long_skus_a_request_takes_what_fits_with_sell_outs_and_the_oldest(shop, sandbox):
    account = sandbox.yandex_market(requests_per_minute=None)
    stock = {f"{'Я' * 250}{number}": 9 for number in range(2000)}
    plan(shop, account, stock | {"OLD": 1})
    shop.drain()
    shop.wms.set("OLD", 2)
    shop.sync()
    shop.wms.update(dict.fromkeys(stock, 8) | {max(stock): 0})
    shop.sync()
    before = account.write_requests

    shop.drain()

    assert [write.status for write in account.log[before:]] == [200] * 3
    assert {max(stock), "OLD"} <= {item.sku for item in account.log[before].items}
    assert account.stocks() == shop.wms.stock


def test_of_more_decreases_than_a_request_takes_the_lowest_go_first(shop, ozon):
    shop.stock_up(skus(300, quantity=500), ozon)
    shop.cycle()
    shop.wms.update({sku: 300 - number for number, sku in enumerate(skus(300))})
    shop.sync()

    shop.push()

    assert {item.quantity for item in ozon.log[-1].items} >= set(range(1, 96))


@pytest.mark.parametrize("step", [1, -1])
def test_among_equals_the_longest_waiting_go_first(shop, ozon, step):
    shop.stock_up(skus(200), ozon)
    shop.cycle()
    names = list(skus(200))[::step]
    for half in (names[:100], names[100:]):
        shop.wms.update(dict.fromkeys(half, 6))
        shop.sync()

    shop.push()

    assert {item.sku for item in ozon.log[-1].items} == set(names[:100])


def test_a_claim_reads_little_more_than_its_batch_whatever_the_backlog(shop, sandbox):
    plan(shop, sandbox.ozon(warehouses=(1, 2), requests_per_minute=None), skus(5000))
    account = Account(shop.settings, "market")
    rows_read = """
        SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'listings'
    """

    with transaction(commit=False, prepare=True) as db:
        allowed, before = access.current(db, "market"), db.value(rows_read)
        claimed = claims.claim(db, allowed, account.channel.limits, account.timers, number=0)
        read = db.value(rows_read) - before

    assert len(claimed) == 100
    assert 100 <= read < 400
