import json

from tests.support.machine import free_port


def test_status_is_healthy_with_notices_and_not_with_a_parked_item(watch, shop, wms, ozon):
    shop.configure(health={"silence": "10m"})
    wms.set("NEW", 1)
    watch.after(seconds=1)
    done = shop.cli("status", "--json")
    said = json.loads(done.stdout)
    assert (done.returncode, said["healthy"], said["problems"]) == (0, True, [])
    assert [each["kind"] for each in said["notices"]] == ["unlisted"]

    ozon.refuse("MUG")
    wms.set("MUG", 4)
    watch.after(seconds=1)
    done = shop.cli("status")
    assert done.returncode == 1 and "[items_refused]" in done.stdout and "MUG" in done.stdout


def test_status_answers_with_both_servers_down(shop, ozon, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/shop")
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    done = shop.cli("status", "--json")

    kinds = [each["kind"] for each in json.loads(done.stdout)["problems"]]
    assert (done.returncode, kinds) == (1, ["database_down", "redis_down"])
