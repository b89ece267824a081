"""The outbox and the ways out of it."""

import json
import socket

import pytest

from app.alerts import courier, destinations, outbox, telegram
from app.db.engine import transaction
from app.net.failures import AccountRefused, TryAgain
from app.settings.alerts import Alerts, Telegram
from app.settings.timers import Timers
from tests.support.machine import free_port
from tests.support.waiting import wait_until


def post(shop, text, **options):
    with transaction() as db:
        outbox.post(db, shop.settings, text, **options)


def test_an_alarm_whose_reply_was_lost_is_repeated_under_its_number(watch, shop):
    watch.telegram.fail("lose_reply", times=1)
    post(shop, "Fire", alarm=7)

    assert watch.round() == ["Fire", "Repeat of #7, which may have arrived.\nFire"]


def test_another_message_whose_reply_was_lost_is_a_dead_letter_until_retried(watch, shop):
    watch.telegram.fail("lose_reply", times=1)
    done = shop.cli("notify", "Stocktaking", "at", "18:00")
    assert done.returncode == 1 and "No reply from telegram" in done.stderr
    assert watch.round().count("Stocktaking at 18:00") == 1

    (letter,) = json.loads(shop.cli("dead-letters", "list", "--json").stdout)
    assert "Stocktaking" in shop.cli("dead-letters", "show", letter["id"]).stdout
    assert shop.cli("dead-letters", "retry", letter["id"]).returncode == 0
    assert shop.value("SELECT what FROM actions") == f"dead-letters retry {letter['id']}"
    assert watch.round() == ["Stocktaking at 18:00"]
    assert watch.found() == {}


def test_a_message_whose_sender_died_is_not_sent_twice(watch, shop):
    post(shop, "Digest")
    watch.execute("UPDATE outbox SET unanswered = 1")

    assert watch.round() == []
    assert "may not have arrived" in watch.found()["dead_letter"].message


def test_messages_outlive_an_outage_which_is_itself_a_problem(watch, shop):
    watch.telegram.fail("error", status=502)
    post(shop, "Digest")
    assert watch.round() == []
    assert "502" in watch.found()["alerts_undelivered"].message

    watch.telegram.heal()
    assert watch.after(minutes=5)[0].endswith("\nDigest")
    assert watch.found() == {}


def test_a_429_from_telegram_is_waited_out(watch, shop):
    watch.telegram.fail("throttle", times=1, retry_after=30)
    post(shop, "Digest")

    assert watch.round() + watch.after(seconds=20) == []
    assert watch.after(seconds=12) == ["Digest"]


def test_a_hung_telegram_holds_up_neither_the_watch_nor_another_destination(watch, shop, stub):
    shop.configure(alerts={"urls": [f"json://127.0.0.1:{stub.port}/hook"]})
    watch.telegram.fail("hang")
    post(shop, "Fire\n<b>A_1</b>", alarm=1, sound=True)
    watch.watchdog.check(shop.settings)

    (request,) = wait_until(lambda: stub.seen, what="the other destination")
    body = json.loads(request.body)
    assert body["title"] == "Fire" and "<b>A_1</b>" in body["message"]
    assert watch.telegram.in_flight["other"] == 1
    watch.telegram.heal()
    courier.deliver(shop.settings)


def test_a_silent_mail_server_is_given_up_on_at_the_deadline(shop, ozon):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        url = f"mailto://shop:marker-pass@127.0.0.1:{port}?from=a@shop.test&to=b@shop.test"
        shop.configure(alerts={"urls": [url]}, timers={"connect": "20s", "call": "1500ms"})
        (mail,) = destinations.configured(shop.settings.alerts, shop.settings.timers)

        with pytest.raises(TryAgain, match=r"mailto: no answer within 1\.5 s"):
            mail.send("Fire")


def test_an_address_that_apprise_does_not_know_is_refused_without_its_key(shop, ozon):
    shop.configure(alerts={"urls": ["nosuch://marker0123456789abcdef/x"]})
    (unknown,) = destinations.configured(shop.settings.alerts, shop.settings.timers)

    with pytest.raises(AccountRefused, match="Mend its address") as refusal:
        unknown.send("Fire")
    assert "marker" not in str(refusal.value)


def test_telegram_is_followed_to_a_new_group_and_out_of_a_closed_topic(watch, shop):
    shop.configure(alerts={"telegram": {"thread_id": 5}})
    watch.telegram.migrate("-1002")
    watch.telegram.topics_closed = True
    post(shop, "😀" * 3000)

    (text,) = watch.round()
    assert 'chat_id = "-1002"' in text and "thread_id" in text


def test_every_message_to_a_group_that_has_moved_names_the_setting_to_mend(watch, shop):
    shop.configure(language="ru")
    watch.telegram.migrate("-1002")
    post(shop, "Digest")
    post(shop, "Fire", alarm=1)
    mend = 'Укажите chat_id = "-1002" в разделе [alerts.telegram].'
    assert [text.endswith(mend) for text in watch.round()] == [True, True]

    shop.configure(alerts={"telegram": {"chat_id": "-1002"}})
    post(shop, "Digest")
    assert watch.round() == ["Digest"]


def test_a_group_that_has_moved_is_found_under_its_new_id_alone(stub):
    old, new = ({"chat": {"id": id, "title": "Shop"}} for id in (-1, -1002))
    messages = [old, new | {"migrate_from_chat_id": -1}, old | {"migrate_to_chat_id": -1002}]
    stub.always({"ok": True, "result": [{"message": each} for each in messages]})
    config = Telegram(token="1:sandbox-token", chat_id="0", base_url=stub.url)

    assert telegram.find_chats(config, Timers()) == [("-1002", "Shop", None)]


def test_a_token_is_checked_and_its_chats_are_found(watch, shop):
    config, timers = shop.settings.alerts.telegram, shop.settings.timers
    watch.telegram.say()
    watch.telegram.say()
    assert telegram.check_token(config, timers) == "sandbox_bot"
    assert telegram.find_chats(config, timers) == [(config.chat_id, "Sandbox shop", None)]

    watch.telegram.revoked = True
    with pytest.raises(AccountRefused, match="@BotFather"):
        telegram.check_token(config, timers)


def test_telegram_goes_through_its_proxy(watch, shop):
    shop.configure(alerts={"telegram": {"proxy": f"http://127.0.0.1:{free_port()}"}})

    with pytest.raises(TryAgain, match="through a proxy"):
        telegram.send(shop.settings.alerts.telegram, shop.settings.timers, "Fire")


def test_what_is_not_set_up_is_said_plainly():
    no_destination, no_dead_man = Alerts().gaps()

    assert "No alert destination" in no_destination and "No dead-man URL" in no_dead_man
    assert Alerts(urls=["json://127.0.0.1"], dead_man_url="http://127.0.0.1/ping").gaps() == []
