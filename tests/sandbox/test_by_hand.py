"""The sandbox as a person uses it: the command, and curl."""

import subprocess
import sys
import tomllib

import pytest

from app.channels import open_channel
from app.settings.model import Settings
from tests.support.waiting import wait_until

COMMAND = [sys.executable, "-m", "app", "sandbox"]


def test_an_order_is_placed_and_a_fault_switched_over_http(sandbox, http):
    account, url = sandbox.ozon(offers=["MUG"]), f"{sandbox.url}/sandbox"
    http.post(f"{url}/ozon/set_stock", json={"sku": "MUG", "quantity": 5})
    id = http.post(f"{url}/ozon/order", json={"sku": "MUG", "quantity": 2}).json()["result"]
    http.post(f"{url}/ozon/ship", json=[id])
    http.post(f"{url}/wms/fail", json={"kind": "error", "status": 503})

    state = http.get(f"{url}/ozon").json()

    assert (state["stock"], state["orders"]) == ({"7001": account.stocks()}, {id: "shipped"})
    assert account.stock("MUG") == 3
    assert http.get(sandbox.wms.url).status_code == 503
    assert http.get(f"{url}/").json()["wms"]["faults"][0]["hits"] == 1


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("ozone/order", "{}", "there are: wms"),
        ("ozon/config", "{}", "there are: fail"),
        ("ozon/order", "sku=MUG", "malformed"),
        ("ozon/order", '{"sku": "NOPE"}', "not listed"),
        ("ozon/order", '{"sku": "MUG", "quantity": "two"}', "quantity"),
        ("ozon/order", '{"sku": "MUG", "warehouse": 1}', "no warehouse 1"),
        ("ozon/list_offers", '{"skus": "TEE"}', "skus"),
        ("ozon/ship", '{"id": "7"}', "no order 7"),
    ],
)
def test_a_slip_at_the_control_api_is_explained(sandbox, http, path, body, words):
    sandbox.ozon(offers=["MUG"])

    reply = http.post(f"{sandbox.url}/sandbox/{path}", data=body)

    assert reply.status_code in (400, 404)
    assert words in reply.json()["error"]


def test_the_command_prints_a_config_that_works_and_what_telegram_gets(tmp_path, http):
    out, err = tmp_path / "stocksync.toml", tmp_path / "err"
    with out.open("w") as stdout, err.open("w") as stderr:
        arguments = [*COMMAND, "--port", "0", "--skus", "12"]
        process = subprocess.Popen(arguments, stdout=stdout, stderr=stderr)
    try:
        wait_until(lambda: "as they arrive" in err.read_text(), what="the sandbox to start")
        config = tomllib.loads(out.read_text())
        settings, wms = Settings.model_validate(config), config["sources"]["wms"]
        skus = [row["sku"] for row in http.get(wms["url"], headers=wms["headers"]).json()]
        assert len(skus) == 12
        for channel in settings.channels.values():
            offers = open_channel(channel, settings.timers).catalogue(None).items
            assert [offer.names[0] for offer in offers] == skus

        bot = config["alerts"]["telegram"]
        message = {"chat_id": bot["chat_id"], "text": "All is well"}
        http.post(f"{bot['base_url']}/bot{bot['token']}/sendMessage", json=message)
        assert "Telegram: All is well" in err.read_text()
    finally:
        process.terminate()
    assert process.wait(30) == 0


def test_a_port_in_use_is_one_message(sandbox):
    port = sandbox.url.rpartition(":")[2]

    done = subprocess.run([*COMMAND, "--port", port], capture_output=True, text=True, timeout=30)

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "--port" in done.stderr
