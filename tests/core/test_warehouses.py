"""Which of a source's warehouses a marketplace's warehouse draws on."""

import pytest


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
