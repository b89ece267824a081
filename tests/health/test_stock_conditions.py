"""What is said when a source, a channel or an item goes wrong."""

import os
import time
from datetime import timedelta

import pytest

from app.db.engine import transaction
from app.health import conditions, samples
from app.net import gates
from app.stock import holds
from tests.support.shop import skus
from tests.support.trade import connect


def fail_until_the_gates_close(shop):
    for _ in range(3):
        shop.read_catalogues()
        shop.read_back()
        shop.cycle()


def reopen_gates():
    with transaction() as db:
        gates.reopen(db)


def test_a_shop_in_sync_has_no_condition(watch):
    assert watch.found() == {}


def test_a_revoked_key_is_one_alarm_for_every_lane_and_one_all_clear(watch, shop, wms, ozon):
    ozon.revoke_key()
    wms.set("MUG", 0)
    fail_until_the_gates_close(shop)

    (alarm,) = watch.round() + watch.after(minutes=4) + watch.after(minutes=20)
    assert 'Channel "ozon" is refused (writing stock, reading orders' in alarm
    assert "sell-outs among them: 1" in alarm and "stocksync check" in alarm
    assert watch.telegram.messages[0]["disable_notification"] is False
    assert watch.found()["channel_refused"].spoils_sync

    ozon.restore_key()
    reopen_gates()
    (all_clear,) = watch.settle()
    assert all_clear.startswith("🟢 #1 Resolved")
    assert watch.telegram.messages[1]["disable_notification"] is True


def test_an_outage_names_its_dead_letter_instead_of_raising_it_apart(watch, shop, wms, ozon):
    ozon.fail("error", status=503)
    wms.set("MUG", 0)
    fail_until_the_gates_close(shop)
    watch.execute(
        "INSERT INTO dead_letters (task, subject, cause, error, trace, task_id) "
        "VALUES ('tasks.push', 'ozon', 'GaveUp', 'HTTP 503', '', 'a')"
    )

    (alarm,) = watch.round()
    assert "503" in alarm and "Dead letters, which close when it works again: 1" in alarm
    assert list(watch.found()) == ["channel_failing"]


def test_one_failed_call_is_no_alarm(watch, shop, wms):
    wms.fail("error", times=1)
    shop.sync()

    assert watch.round() + watch.settle() == []


def test_an_empty_source_is_an_alarm(watch, wms):
    wms.fail("empty")

    (alarm,) = watch.after(seconds=1) + watch.after(seconds=20)
    assert 'Source "wms" cannot be read' in alarm
    assert watch.found()["source_failing"].at_risk


def test_a_429_is_told_at_once_and_spoils_nothing_when_over(watch, shop, wms, ozon):
    ozon.fail("throttle", "write", times=1)
    wms.set("MUG", 4)

    (told,) = watch.after(seconds=1)
    assert "429" in told and watch.found()["throttled"].spoils_sync
    assert not watch.found()["throttled"].at_risk

    assert watch.after(seconds=10) == []
    assert ozon.stock("MUG") == 4
    assert conditions.healthy(list(watch.found().values()))


def test_a_long_429_sounds(watch, wms, ozon):
    ozon.fail("throttle", "write", retry_after=900)
    wms.set("MUG", 0)

    (alarm,) = watch.after(seconds=1) + watch.after(minutes=10)
    assert alarm.startswith("🔴") and "15 min" in alarm


def test_many_refused_items_are_one_message_and_later_ones_another(watch, shop, wms, ozon):
    shop.stock_up(skus(19), ozon)
    for sku in skus(19):
        ozon.refuse(sku)
    shop.read_catalogues()

    (told,) = watch.after(seconds=1) + watch.after(minutes=15)
    assert "items: 19" in told and "SKU-000000" in told and "PRODUCT_IS_ARCHIVED" in told

    ozon.refuse("MUG")
    wms.set("MUG", 0)
    (more,) = watch.after(seconds=1)
    assert "items: 20" in more and "perhaps still on sale: 1" in more


def test_a_guard_names_its_rows_and_the_command(watch, shop, wms, ozon):
    shop.stock_up(skus(30), ozon)
    shop.read_catalogues()
    shop.cycle()
    wms.remove(*skus(30))

    (alarm,) = watch.after(seconds=1)
    assert "rows vanished or went to zero: 30" in alarm and "stocksync approve" in alarm


def test_an_export_that_stops_is_an_alarm_and_spoils_a_sync_once_stale(watch, shop):
    export = shop.folder / "stock.csv"
    export.write_text("sku,quantity\nMUG,5\nCUP,3\n")
    os.utime(export, (time.time() - 60,) * 2)
    shop.config["sources"]["wms"] = {"kind": "file", "path": "stock.csv"}
    shop.save()
    assert watch.after(minutes=30) == []

    (alarm,) = watch.after(minutes=30)
    assert "no new export" in alarm and not watch.found()["source_stale"].spoils_sync
    watch.after(days=1)
    assert watch.found()["source_stale"].spoils_sync


def test_no_match_at_all_spoils_a_sync_but_some_unlisted_skus_do_not(watch, shop, wms, sandbox):
    wms.set("NEW", 1)
    assert watch.after(seconds=1) == []
    assert watch.found()["unlisted"].notice

    other = shop.connect("other", sandbox.ozon(requests_per_minute=None))
    other.list_offers(["ELSE"])
    (alarm,) = watch.after(seconds=1)
    assert 'Channel "other" lists none' in alarm
    assert watch.found()["nothing_matches"].spoils_sync


@pytest.mark.parametrize(
    ("change", "said"),
    [({"id": 77}, "no such warehouse"), ({"from": ["Mian"]}, '`from` names "Mian"')],
)
def test_a_warehouse_that_cannot_be_written_is_an_alarm(watch, shop, change, said):
    shop.config["channels"]["ozon"]["warehouses"][0] |= change
    shop.save()

    assert any(said in text for text in watch.after(seconds=1))
    assert watch.found()["warehouse_fault"].spoils_sync


def test_a_removed_warehouse_is_reported_with_what_it_still_shows(watch, shop, sandbox):
    shop.connect("other", sandbox.ozon(requests_per_minute=None)).list_offers(["MUG", "CUP"])
    del shop.config["channels"]["ozon"]
    shop.save()

    (told,) = watch.after(seconds=1)
    assert "out of the config, but still has offers on sale: 2" in told


def test_a_sell_out_that_does_not_move_is_an_alarm(watch, shop, wms):
    wms.set("MUG", 0)
    shop.sync()
    watch.clock.advance(minutes=3)
    shop.poll()
    shop.sync()

    (alarm,) = watch.after(seconds=0, syncing=False)
    assert 'A sold-out item has waited 3 min to be set to zero on channel "ozon"' in alarm


def test_sell_outs_that_wait_their_turn_at_the_limit_are_no_alarm(watch, shop, wms, ozon):
    shop.stock_up(skus(1000), ozon)
    shop.read_catalogues()
    shop.cycle()
    wms.update(skus(250, 0))
    shop.sync()
    for _ in range(2):
        watch.clock.advance(minutes=10)
        shop.poll()
        shop.sync()
        shop.read_catalogues()
        assert shop.push() == 100
        assert watch.after(seconds=0, syncing=False) == []


def test_items_that_are_put_off_again_and_again_spoil_a_sync(watch, wms, ozon):
    ozon.fail("missing_rows", "write", skus=["MUG"])
    for number in range(5):
        wms.update({"MUG": 0, "CUP": 10 + number})
        watch.after(seconds=2)

    stuck = watch.found()["items_stuck"]
    assert "MUG" in stuck.message and stuck.spoils_sync and stuck.at_risk


def test_a_wildberries_warehouse_that_stays_under_maintenance_is_an_alarm(watch, shop, wms):
    wildberries = connect(shop, "wb", "wildberries")
    wildberries.list_offers(["MUG", "CUP"])
    watch.after(seconds=1)
    wildberries.fail("error", "write", status=406, body={"code": "WarehouseStocksUpdateBlock"})
    wms.set("MUG", 0)

    heard = [text for _ in range(5) for text in watch.after(seconds=61)]
    assert shop.listing("MUG", "wb").setbacks == 5
    assert heard[-1].startswith("🔴") and "may be under maintenance" in heard[-1]

    wildberries.heal()
    watch.after(seconds=61)
    assert (wildberries.stock("MUG"), watch.found()) == (0, {})


def test_a_figure_raised_by_hand_is_reported(watch, shop, ozon):
    ozon.set_stock("MUG", 50)
    shop.read_back()

    (told,) = watch.after(seconds=1)
    assert "were not as written: 1" in told and ozon.stock("MUG") == 5


def test_holds_and_pauses_are_reminded_of_but_are_no_problem(watch, wms):
    with transaction() as db:
        holds.place(db, ["MUG"])
        db.run("UPDATE channels SET paused_at = now()")
    assert len(watch.after(seconds=1)) == 2

    reminders = watch.after(minutes=61)
    assert len(reminders) == 2 and all("Still so after 61 min" in each for each in reminders)
    assert conditions.healthy(list(watch.found().values()))


def test_an_order_left_open_and_a_key_about_to_expire_are_notices(watch, ozon):
    ozon.order("MUG", 1)
    watch.after(seconds=1)
    watch.after(days=8)
    watch.execute("UPDATE channels SET key_expires_at = now() + :soon", soon=timedelta(days=3))

    found = watch.found()
    assert found["orders_open"].notice and found["key_expiring"].notice


def test_advice_on_the_lag_names_the_setting(watch, shop):
    samples.take(shop.settings)
    watch.execute(
        """UPDATE samples SET advice = jsonb_build_array(jsonb_build_object(
            'source', 'wms', 'code', 'unmatched', 'orders', 18, 'out_of', 20,
            'setting', 'order_lag', 'value', 'next 10:00'))"""
    )

    (told,) = watch.round()
    assert "18 of 20 orders" in told and 'Set order_lag = "next 10:00"' in told


def test_a_broken_edit_of_the_config_is_a_problem_that_spoils_no_sync(watch, shop):
    settings = shop.settings
    shop.path.write_text("intervall = 3")

    (broken,) = conditions.assess(settings)
    assert broken.kind == "config_broken" and not broken.spoils_sync and not broken.notice
