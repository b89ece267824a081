"""What is stored of reads and writes is exact, and does not grow for ever."""

import random

import pytest
from psycopg2.errors import NotNullViolation

from app.db.engine import transaction
from app.sources.formats import totals
from app.stock import intake, narrowing
from tests.support.shop import skus


def test_history_is_bounded(shop, wms, ozon, clock):
    shop.stock_up({"MUG": 20}, ozon)
    for quantity in range(10, 2, -1):
        wms.set("MUG", quantity)
        shop.cycle()
    assert [figure for _, figure, _ in shop.listing("MUG").history] == [3, 4, 5, 6, 7]

    clock.advance(days=4)
    shop.sweep()

    with transaction() as db:
        assert not any(db.value(f"SELECT count(*) FROM {t}") for t in ("runs", "writes", "falls"))


@pytest.mark.parametrize("bytes_in_memory", [2**20, 1], ids=["held", "spilled"])
def test_a_read_cut_down_to_its_changes_stores_what_a_whole_one_would(
    shop, wms, ozon, monkeypatch, bytes_in_memory
):
    monkeypatch.setattr(totals, "_BYTES_IN_MEMORY", bytes_in_memory)
    monkeypatch.setattr(narrowing, "_FEWEST_ROWS", 1)
    staged, stage = [], intake.stage
    monkeypatch.setattr(intake, "stage", lambda db, read: staged.append(read) or stage(db, read))
    chance, names = random.Random(1), list(skus(12))
    shop.stock_up(skus(12), ozon)

    for step in range(40):
        wms.update({name: chance.randint(0, 9) for name in chance.sample(sorted(wms.stock), 2)})
        match chance.randrange(8):
            case 0:
                wms.remove(chance.choice(names))
            case 1:
                wms.set(chance.choice(names), chance.choice([3, "unreadable"]))
            case 2:  # A read that is remembered in Redis, and then not stored.
                with monkeypatch.context() as patch:
                    patch.setattr(intake, "store", lambda *_: 1 / 0)
                    with pytest.raises(ZeroDivisionError):
                        shop.sync()
        shop.sync()

        stored = dict(shop.rows("SELECT sku, reported FROM stock WHERE NOT missing"))
        assert stored == {k: None if v == "unreadable" else v for k, v in wms.stock.items()}, step
        assert shop.value("SELECT rows FROM sources") == len(wms.stock)
    assert {"full", "changes"} <= {read.coverage for read in staged}


def test_skus_that_swap_places_with_the_same_figures_are_not_taken_for_no_change(
    shop, wms, ozon, monkeypatch
):
    monkeypatch.setattr(narrowing, "_FEWEST_ROWS", 1)
    shop.stock_up({"MUG": 1, "TEE": 2}, ozon)
    shop.cycle()

    wms.replace({"TEE": 1, "MUG": 2})
    shop.cycle()

    assert ozon.stocks() == {"TEE": 1, "MUG": 2}


def test_queued_statements_stand_or_fall_with_their_transaction(shop):
    act = "INSERT INTO actions (who, what) VALUES ('test', :what)"
    with transaction(prepare=True) as db:
        db.queue(act, what="committed")
    with transaction(commit=False) as db:
        db.queue(act, what="seen, and rolled back")
        assert db.value("SELECT count(*) FROM actions") == 2
    with pytest.raises(NotNullViolation), transaction() as db:
        db.queue(act, what="followed by a failure")
        db.queue(act, what=None)

    assert shop.rows("SELECT what FROM actions") == [("committed",)]
