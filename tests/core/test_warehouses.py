"""Which of a source's warehouses a marketplace's warehouse draws on."""

import random

import pytest

from app.db.engine import transaction
from app.stock import plan


def test_each_warehouse_adds_up_the_ones_it_draws_on(shop, sandbox):
    ozon = shop.connect("ozon", sandbox.ozon(warehouses=[1, 2], requests_per_minute=None))
    first, second = shop.config["channels"]["ozon"]["warehouses"]
    first["from"], second["from"] = ["Main", "Shop"], ["Shop"]
    shop.save()
    shop.stock_up({("MUG", "Main"): 5, ("MUG", "Shop"): 2, ("MUG", "Broken"): 9}, ozon)
    shop.stock_up({("CAP", "Main"): 1}, ozon)

    shop.cycle()

    assert ozon.stocks(1) == {"MUG": 7, "CAP": 1}
    assert ozon.stocks(2) == {"MUG": 2, "CAP": 0}


@pytest.mark.parametrize(
    ("rules", "mend"), [({}, "list the ones to add up"), ({"from": ["main"]}, 'mean "Main"')]
)
def test_warehouses_are_never_guessed(shop, sandbox, rules, mend):
    ozon = shop.connect("ozon", sandbox.ozon(requests_per_minute=None), rules=rules)
    shop.stock_up({("MUG", "Main"): 5, ("MUG", "Broken"): 9}, ozon)
    ozon.set_stock("MUG", 4)

    shop.cycle()

    assert ozon.write_requests == 0
    assert mend in shop.value("SELECT fault FROM warehouses")


def test_planning_only_what_a_change_bears_on_gives_what_planning_everything_would(
    shop, sandbox, wms
):
    ozon = shop.connect("ozon", sandbox.ozon(warehouses=[1, 2, 3], requests_per_minute=None))
    lists = [["Main", "Shop"], ["Shop"], ["Main"]]
    for warehouse, drawn_on in zip(
        shop.config["channels"]["ozon"]["warehouses"], lists, strict=True
    ):
        warehouse["from"] = drawn_on
    shop.configure(kits={"SET": {"A-0": 1, "A-1": 2}})
    chance, names = random.Random(1), [f"A-{number}" for number in range(12)]
    ozon.list_offers([*names, "SET"])
    shop.stock_up({("KEPT", "Main"): 1, ("KEPT", "Shop"): 1}, ozon)
    shop.cycle()

    for step in range(120):
        key = chance.choice(names[: 2 + step // 20]), chance.choice(["Main", "Shop", "Other", ""])
        wms.update({key: chance.choice([0, 3, 8, "unreadable"])})
        if chance.random() < 0.1:
            wms.replace({other: n for other, n in wms.stock.items() if other[0] != key[0]})
        shop.sync()

        with transaction() as db:
            assert plan.plan_all(db, "wms") == 0, step
