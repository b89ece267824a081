"""What explains itself or mends itself within moments asks nothing of anybody."""

from datetime import timedelta

from app.db import dead_letters, jobs
from app.db.engine import transaction
from app.db.jobs import Job
from app.jobs.account import Account


def read_back(shop):
    with transaction() as db:
        jobs.request(db, Job("read_back", "ozon"))
    shop.read_back()


def test_units_that_a_cancelled_order_put_back_are_not_told_as_somebodys_edit(shop, ozon, watch):
    order = ozon.order("MUG")
    shop.cycle()
    ozon.cancel(order)
    ozon.set_stock("CUP", 9)

    read_back(shop)
    assert shop.value("SELECT count(*) FROM differences") == 2
    assert watch.round() == []

    (message,) = watch.after(seconds=30)
    assert "not as written: 1 (CUP)" in message


def test_a_dead_letter_closes_once_no_work_of_its_task_is_left_undone(shop, ozon, wms, clock):
    shop.stock_up({"MUG": 5}, ozon)
    shop.cycle()
    wms.set("MUG", 4)
    shop.sync()
    with transaction() as db:
        for task, subject in [("dispatch", ""), ("push", "ozon"), ("push", "removed")]:
            dead_letters.record(
                db, task=f"tasks.{task}", subject=subject, task_id="1", error=OSError(), trace=""
            )

    def open_after(**duration):
        clock.advance(**duration)
        shop.sweep()
        letters = shop.rows("SELECT subject FROM dead_letters WHERE closed_at IS NULL ORDER BY id")
        return [each.subject for each in letters]

    assert open_after(minutes=1) == ["", "ozon", "removed"]
    assert open_after(minutes=2) == ["ozon"]


def test_a_read_that_gets_through_after_a_429_is_not_told_as_failing(shop, ozon, watch, clock):
    ozon.fail("throttle", "orders", times=1)
    shop.poll()
    clock.advance(seconds=20)

    with transaction() as db:
        jobs.start(db, Job("orders", "ozon"), rest=timedelta())
    with Account(shop.settings, "ozon").gate("orders").call():
        pass  # The first of several pages.

    assert list(watch.found()) == ["throttled"]
