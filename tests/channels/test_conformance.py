"""What the ledger counts on from every channel: its stock, its catalogue and its account."""

import subprocess
import sys

import pytest

from app.channels.outcomes import (
    Accepted,
    ItemRefused,
    Postponed,
    Suspected,
)
from tests.support.markets import MAIN, SECOND, Market
from tests.support.shop import skus


def test_written_figures_are_stored_and_read_back_by_warehouse(market):
    written = market.write({"MUG": 7, "TEE": 0})
    market.write({"MUG": 2}, SECOND)

    assert list(written.outcomes) == [Accepted(), Accepted()]
    assert market.account.stocks(MAIN) == {"MUG": 7, "TEE": 0}
    assert market.read_back("MUG", "TEE", "CAP") == {"MUG": 7, "TEE": 0}
    assert market.read_back("MUG", "TEE", warehouse=SECOND) == {"MUG": 2}


def test_read_back_gives_the_free_stock_without_reserves(market):
    market.write({"MUG": 7})
    market.account.order("MUG", 2)

    assert market.read_back("MUG") == {"MUG": 5}


def test_a_full_batch_of_the_largest_figure_takes_one_request(market):
    limits = market.channel.limits
    stock = dict.fromkeys(skus(limits.batch_size), limits.max_quantity)
    market.account.list_offers(stock)

    assert set(market.write(stock).outcomes) == {Accepted()}
    assert market.account.write_requests == 1
    assert market.account.stocks() == stock


def test_a_full_read_back_is_whole_though_every_warehouse_has_rows(market):
    stock = dict.fromkeys(skus(market.channel.limits.read_back_size), 3)
    market.account.list_offers(stock)
    for warehouse in market.account.warehouses:
        for sku in stock:
            market.account.set_stock(sku, 3 if warehouse == SECOND else 9, warehouse)

    assert market.read_back(*stock, warehouse=SECOND) == stock


def test_a_write_may_mix_warehouses_unless_its_limits_say_otherwise(market):
    parts = [market.figures({"MUG": 1}, SECOND), market.figures({"MUG": 2, "TEE": 3})]

    for figures in parts if market.channel.limits.one_warehouse else [parts[0] + parts[1]]:
        market.channel.write(figures, market.warehouses)

    assert market.account.stocks(SECOND) == {"MUG": 1}
    assert market.account.stocks(MAIN) == {"MUG": 2, "TEE": 3}


def test_one_bad_item_is_blamed_and_nothing_unstored_is_called_accepted(market):
    market.account.refuse("TEE")

    good, bad = market.write({"MUG": 1, "TEE": 2}).outcomes

    assert isinstance(bad, ItemRefused | Suspected)
    assert bad.reason
    assert good == Accepted() if market.account.stock("MUG") else good in (Postponed(0), bad)
    assert not isinstance(good, ItemRefused)


def test_an_offer_that_cannot_be_sent_is_objected_to(market):
    (figure,) = market.figures({"MUG": 1})

    assert market.channel.objection(figure) is None
    assert market.channel.objection(figure._replace(offer="X" * 300))


@pytest.mark.parametrize("count", [0, 100, 1001])
def test_the_catalogue_is_read_whole(sandbox, way, count):
    market = Market(sandbox, way, offers=[*skus(count), "GONE"])
    market.account.delist("GONE")

    offers = market.read("catalogue")

    assert [(each.offer, each.names[0]) for each in offers] == [
        (market.account.offer(sku), sku) for sku in skus(count)
    ]


def test_warehouses_are_read_whole(sandbox, way):
    market = Market(sandbox, way, warehouses=range(1, 206))

    assert [each.id for each in market.read("warehouses")] == list(range(1, 206))


def test_the_expiry_of_the_key_is_known(market):
    assert market.channel.key_expiry() == market.account.key_expires_at


def test_examining_a_sound_account_finds_no_fault_writes_nothing_and_is_not_throttled(sandbox, way):
    market = Market(sandbox, way, offers=skus(2500), requests_per_minute=300)
    market.account.order("SKU-000001")

    assert {finding.level for finding in market.channel.examine(market.warehouses)} == {"ok"}
    assert all(market.account.requests[lane] for lane in ("catalogue", "read_back", "orders"))
    assert (market.account.write_requests, market.account.throttled) == (0, 0)


@pytest.mark.parametrize(("lane", "named"), [("orders", "Orders"), ("read_back", "Read-back")])
def test_examining_names_the_right_that_a_key_lacks(market, lane, named):
    market.account.denied_lanes.add(lane)

    assert market.findings("error")[0].startswith(f"{named}: ")


def test_orders_are_not_examined_where_they_are_switched_off(market):
    market.account.denied_lanes.add("orders")
    market.configure(orders=False)

    assert market.findings("error") == []


def test_reads_per_minute_replaces_the_limits_of_the_read_lanes_only(market):
    writes = market.channel.limits.per_minute["write"]
    market.configure(reads_per_minute=7)

    reads = dict.fromkeys(("orders", "catalogue", "read_back"), 7)
    assert market.channel.limits.per_minute == {"write": writes, **reads}


def test_opening_a_channel_imports_no_other_marketplace():
    program = """
import sys
from app.channels import open_channel
from app.settings.channels import OzonSettings
from app.settings.timers import Timers
table = dict(kind="ozon", client_id="1", api_key="made-up", base_url="http://127.0.0.1:1")
open_channel(OzonSettings(**table, warehouses=[dict(id=1, source="wms")]), Timers())
print([name for name in sys.modules if "wildberries" in name or "yandex" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
