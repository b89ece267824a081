from tests.support.shop import skus
from tests.support.waiting import wait_until


def test_smoke(shop, ozon):
    shop.stock_up(skus(1000), ozon)
    shop.cycle()
    print(shop.rows("select kind, error from jobs"))
    assert ozon.stocks() == skus(1000)
    assert ozon.write_requests == 10
    o = ozon.order("SKU-000001", 2)
    shop.wms.set("SKU-000001", 4)
    shop.cycle()
    assert ozon.stock("SKU-000001") == 2
    ozon.cancel(o)
    shop.cycle()
    assert ozon.stock("SKU-000001") == 4
    shop.read_back()
    shop.sweep()


def test_real(shop, ozon):
    shop.stock_up(skus(1000), ozon)
    shop.start_worker()
    shop.start_beat()
    wait_until(lambda: ozon.stocks() == skus(1000), what="x", timeout=15)
    assert ozon.write_requests == 10
