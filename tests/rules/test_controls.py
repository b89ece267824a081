import json

import pytest

from app.errors import Problem
from app.stock import holds
from tests.support.commands import command
from tests.support.shop import skus
from tests.support.trade import connect, open_shop, reported, set_rules, waits


def test_a_held_sku_and_its_kits_stay_at_zero_until_released(shop, wms, ozon):
    shop.configure(kits={"SET": {"MUG": 1, "CUP": 1}})
    ozon.list_offers(["SET"])
    open_shop(shop, {"MUG": 5, "CUP": 5}, ozon)

    assert "Listings that go to zero: 2" in command("hold", "MUG").output
    wms.set("MUG", 9)
    shop.cycle()
    assert ozon.stocks() == {"MUG": 0, "SET": 0, "CUP": 5}
    assert 'Still in force: a hold of "MUG"' in command("release", "SET").output

    command("release", "MUG")
    shop.drain()
    assert ozon.stocks() == {"MUG": 9, "SET": 5, "CUP": 5}
    assert shop.rows("SELECT what FROM actions ORDER BY id") == [("hold MUG",), ("release MUG",)]


def test_a_hold_of_one_warehouse_ends_by_itself(shop, clock):
    ozon = connect(shop, "ozon", warehouses=[1, 2])
    open_shop(shop, {"MUG": 5}, ozon)

    command("hold", "--warehouse", 2, "--for", "2h")
    assert shop.value("SELECT what FROM actions") == "hold --all --warehouse 2 --for 2h"
    for expected in (0, 5):
        clock.advance(minutes=70)
        shop.sweep()
        shop.cycle()
        assert (ozon.stock("MUG", 1), ozon.stock("MUG", 2)) == (5, expected)


def test_a_wrong_name_in_a_file_leaves_none_of_the_rest_on_sale(shop, ozon):
    open_shop(shop, {"MUG": 5, "CUP": 5, "007": 5}, ozon)
    recall = shop.folder / "recall.csv"
    recall.write_text("Recall\nНазвание;Артикул\nКружка;MUG\nАгент;7\n")

    ran = command("hold", "--file", recall)
    shop.drain()

    assert ran.exit_code == 1
    assert 'knows "7". Did you mean "007"?' in ran.output
    assert ozon.stocks() == {"MUG": 0, "CUP": 5, "007": 5}


@pytest.mark.parametrize(
    ("text", "cause"), [("sku\n", "names no SKU"), ("MUG,5\nCUP,2\n", "several columns")]
)
def test_a_list_of_skus_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)

    with pytest.raises(Problem, match=cause):
        holds.read_names(tmp_path / "list.csv")


def test_a_hold_can_be_placed_before_the_first_sync(shop, ozon):
    assert "could not be checked" in command("hold", "MUG").output

    open_shop(shop, {"MUG": 5}, ozon)

    assert ozon.writes("MUG") == [0]


def test_a_slip_of_the_hand_holds_and_pauses_nothing(shop, ozon):
    open_shop(shop, {"MUG": 5}, ozon)

    for arguments, exit_code, message in [
        (["hold"], 2, "Name a SKU"),
        (["hold", ""], 1, "No source or channel knows"),
        (["hold", "mug"], 1, 'Did you mean "MUG"?'),
        (["hold", "MUG", "--for", "2"], 2, "not a duration"),
        (["hold", "--warehouse", "7002"], 2, "only: 7001"),
        (["hold", "--channel", "Ozon"], 2, 'Did you mean "ozon"?'),
        (["pause", "ozn"], 2, 'Did you mean "ozon"?'),
        (["approve", "erp"], 2, "only: wms"),
        (["explain", "MUG'%"], 1, "No source or channel knows"),
    ]:
        ran = command(*arguments)
        assert (ran.exit_code, message in ran.output) == (exit_code, True), ran.output

    assert shop.value("SELECT count(*) FROM actions") == 0


def test_a_paused_channel_gets_no_writes_and_its_orders_still_count(shop, wms, ozon):
    other = connect(shop, "other")
    open_shop(shop, {"MUG": 5, "CUP": 5}, ozon, other)

    command("pause", "ozon")
    ozon.order("MUG")
    ozon.set_stock("CUP", 50)
    wms.set("MUG", 3)
    shop.cycle()
    assert (ozon.stock("MUG"), other.stock("MUG"), waits("MUG")) == (4, 2, ["paused"])

    command("resume")
    shop.drain()
    assert ozon.stocks() == {"MUG": 2, "CUP": 5}


def test_approve_lets_through_what_a_guard_holds(shop, wms, ozon):
    open_shop(shop, skus(30), ozon)
    wms.update(skus(25, 0))
    shop.cycle()
    assert len(reported("guarded")) == 25
    assert "now says 0, which a guard holds" in command("explain", "SKU-000001").output

    assert "25 rows approved" in command("approve").output
    shop.drain()

    assert ozon.stocks() == wms.stock


def test_explain_shows_the_whole_sum(shop, wms):
    ozon = connect(shop, "ozon", item_cooldown="1h")
    set_rules(shop, buffer=1)
    open_shop(shop, {"MUG": 5}, ozon)
    order = ozon.order("MUG", 2)
    shop.cycle()

    text = " ".join(command("explain", "MUG").output.split())

    for part in [
        "stock 5, as of",
        f'order -2 for {order} on "ozon"',
        "free 3 = 5 less 2 ordered rules buffer 1: 3 becomes 2 desired 2 confirmed unknown write 4",
        "waits it was written a moment ago; next try",
    ]:
        assert part in text
    assert json.loads(command("explain", "MUG", "--json").output)["listings"][0]["desired"] == 2


def test_the_report_counts_shows_the_first_rows_and_lists_a_whole_topic(shop, wms, ozon):
    assert command("report").output == "Nothing to report.\n"
    wms.update(skus(2100) | {"BAD": "many"})
    ozon.refuse("[bold]MUG")
    open_shop(shop, {"[bold]MUG": 5}, ozon)

    text = command("report").output
    sections = {each["topic"]: each for each in json.loads(command("report", "--json").output)}

    assert "[bold]MUG" in text
    assert "... and 2,091 more: stocksync report unlisted" in text
    assert {topic: each["count"] for topic, each in sections.items()} == {
        "refused": 1,
        "unlisted": 2101,
        "skipped": 1,
    }
    assert "PRODUCT_IS_ARCHIVED" in sections["refused"]["groups"][0]["reason"]
    assert command("report", "unlisted").output.count("\nozon\t") == 2101
