import pytest
import sentry_sdk


def test_the_wms_serves_its_stock_as_it_stands(wms, http):
    wms.replace({"MUG": 5, "TEE": 1, "CAP": 2})
    http.get(wms.url)
    wms.update({"MUG": 4})
    wms.remove("TEE")
    wms.set("CAP", 7, warehouse="Shop")

    assert http.get(wms.url).json() == [
        {"sku": "MUG", "quantity": 4},
        {"sku": "CAP", "quantity": 2},
        {"sku": "CAP", "warehouse": "Shop", "quantity": 7},
    ]
    assert wms.reads == 2


def test_the_wms_can_ask_for_a_token(wms, http):
    wms.token = "made-up"

    assert http.get(wms.url).status_code == 401
    assert http.get(wms.url, headers={"Authorization": "Bearer made-up"}).json() == []


def test_the_wms_can_say_that_nothing_has_changed(wms, http):
    assert "ETag" not in http.get(wms.url).headers
    wms.etag = True
    seen = {"If-None-Match": http.get(wms.url).headers["ETag"]}
    assert http.get(wms.url, headers=seen).status_code == 304

    wms.set("MUG", 1)

    assert http.get(wms.url, headers=seen).status_code == 200


@pytest.fixture
def bot(sandbox, http):
    def call(method, token=sandbox.telegram.token, **body):
        return http.post(f"{sandbox.url}/bot{token}/{method}", json=body).json()

    return call


def test_telegram_delivers_to_the_chat_that_said_start(sandbox, bot):
    sandbox.telegram.say("/start")
    (update,) = bot("getUpdates")["result"]

    assert bot("sendMessage", chat_id=update["message"]["chat"]["id"], text="Hello")["ok"]
    assert sandbox.telegram.texts == ["Hello"]
    assert bot("getUpdates", offset=update["update_id"] + 1)["result"] == []


@pytest.mark.parametrize(
    ("switch", "changes", "code"),
    [
        (None, {"token": "malformed"}, 404),
        (None, {"token": "1:wrong"}, 401),
        (None, {"chat_id": 1}, 400),
        (None, {"text": ""}, 400),
        (None, {"text": "😀" * 2049}, 400),
        ("revoked", {}, 401),
        ("kicked", {}, 403),
        ("topics_closed", {"message_thread_id": 4}, 400),
    ],
)
def test_telegram_refuses_what_the_real_one_does(sandbox, bot, switch, changes, code):
    if switch:
        setattr(sandbox.telegram, switch, True)

    reply = bot("sendMessage", **{"chat_id": sandbox.telegram.chat_id, "text": "Hi"} | changes)

    assert (reply["error_code"], sandbox.telegram.messages) == (code, [])


def test_telegram_names_the_new_chat_and_the_wait(sandbox, bot):
    message = {"chat_id": sandbox.telegram.chat_id, "text": "Hi"}
    sandbox.telegram.migrate("-1002")
    sandbox.telegram.fail("throttle", times=1, retry_after=34)

    assert bot("sendMessage", **message)["parameters"] == {"retry_after": 34}
    assert bot("sendMessage", **message)["parameters"] == {"migrate_to_chat_id": -1002}


def test_the_dead_man_counts_pings(sandbox, http):
    http.get(sandbox.dead_man.url)

    assert len(sandbox.dead_man.pings) == 1


def test_sentry_takes_what_the_real_client_sends(sandbox):
    client = sentry_sdk.Client(
        sandbox.sentry.dsn, default_integrations=False, auto_enabling_integrations=False
    )
    client.capture_event({"message": "Broken"})
    client.capture_event({"type": "check_in", "monitor_slug": "sync", "status": "ok"})
    client.close(timeout=30)

    assert [event["message"] for event in sandbox.sentry.events] == ["Broken"]
    assert [each["monitor_slug"] for each in sandbox.sentry.check_ins] == ["sync"]
    assert b"Broken" in sandbox.sentry.raw
