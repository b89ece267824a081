import pytest

from app.db.engine import transaction
from app.stock.lag import advice
from tests.support.shop import skus
from tests.support.trade import day, open_shop

MOMENTS = {
    "ordered": day(1, 9, 10),
    "noon": day(1, 12),
    "shipped": day(1, 17),
    "evening": day(1, 19),
    "next morning": day(2, 9),
    "after the lag": day(2, 11),
}


def advised(shop):
    with transaction() as db:
        return [(each.code, each.setting, each.value) for each in advice(db, shop.settings)]


@pytest.mark.parametrize(
    ("falls", "source", "expected"),
    [
        ("next morning", {}, None),
        ("next morning", {"order_lag": "15m"}, ("unmatched", "order_lag", "next 10:00")),
        ("shipped", {}, ("matched_early", "order_lag", "15m")),
        ("shipped", {"figure": "free"}, ("unmatched", "figure", "on_hand")),
        ("ordered", {}, ("falls_when_ordered", "figure", "free")),
    ],
)
def test_a_wrong_figure_or_lag_is_noticed_until_mended(shop, ozon, clock, falls, source, expected):
    clock.set(day(1, 9))
    open_shop(shop, skus(12), ozon, **source)
    orders = [ozon.order(sku) for sku in skus(12)]

    for name, moment in MOMENTS.items():
        clock.set(moment)
        for order in orders if name == "shipped" else ():
            ozon.ship(order)
        if name == falls:
            shop.wms.update(skus(12, 4))
        shop.poll()
        shop.sync()

    assert advised(shop) == ([expected] if expected else [])
    if expected:
        shop.configure(sources={"wms": {expected[1]: expected[2]}})
        shop.sync()
        assert advised(shop) == []
