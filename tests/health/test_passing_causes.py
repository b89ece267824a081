"""What explains itself or mends itself within moments asks nothing of anybody."""

from app.db import dead_letters, jobs
from app.db.engine import transaction
from app.db.jobs import Job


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


def test_the_dead_letter_of_a_routine_task_closes_once_it_has_stopped_failing(shop, clock):
    shop.connect("ozon", shop.sandbox.ozon())
    with transaction() as db:
        for task in ("tasks.dispatch", "tasks.push"):
            dead_letters.record(db, task=task, subject="", task_id="1", error=OSError(), trace="")

    def open_after(**duration):
        clock.advance(**duration)
        shop.sweep()
        letters = shop.rows("SELECT task FROM dead_letters WHERE closed_at IS NULL ORDER BY id")
        return [each.task for each in letters]

    assert open_after(minutes=1) == ["tasks.dispatch", "tasks.push"]
    assert open_after(minutes=2) == ["tasks.push"]
