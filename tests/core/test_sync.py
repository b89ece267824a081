"""What the source says reaches the marketplace, and nothing else does."""

from tests.support.shop import skus


def test_only_differences_are_sent(shop, wms, ozon):
    shop.stock_up(skus(1000), ozon)
    shop.cycle()
    assert (ozon.stocks(), ozon.write_requests) == (skus(1000), 10)

    shop.cycle()
    assert ozon.write_requests == 10

    wms.update(skus(7, quantity=3))
    shop.cycle()
    assert [len(write.items) for write in ozon.log[10:]] == [7]
    assert ozon.stocks() == wms.stock


def test_a_sku_that_vanishes_goes_to_zero_and_can_return(shop, wms, ozon):
    shop.stock_up({"MUG": 5, "CAP": 2}, ozon)
    shop.cycle()

    wms.remove("MUG")
    shop.cycle()
    wms.set("MUG", 4)
    shop.cycle()

    assert ozon.writes("MUG") == [5, 0, 4]


def test_a_sku_that_the_source_never_listed_is_left_alone(shop, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    ozon.list_offers(["BY-HAND"])
    ozon.set_stock("BY-HAND", 9)

    shop.cycle()

    assert ozon.stocks() == {"MUG": 5, "BY-HAND": 9}


def test_awkward_skus_arrive_as_they_are(shop, wms, ozon):
    names = ['a"b', "a,b", "a\\b", "\\.", "O'Neil", ":name", "100%", "{x}", "NULL", "Кружка №1"]
    shop.stock_up(dict.fromkeys(names, 3), ozon)

    shop.cycle()

    assert ozon.stocks() == wms.stock


def test_another_account_under_the_same_name_starts_afresh(shop, sandbox, ozon):
    shop.stock_up(skus(3), ozon)
    shop.cycle()

    real = shop.connect("ozon", sandbox.ozon(offers=skus(3), requests_per_minute=None))
    shop.cycle()

    assert real.stocks() == skus(3)
