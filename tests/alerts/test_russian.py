"""For each usual cause, an alert says in Russian what is wrong and what to do."""

import os
import re

import pytest

from app.alerts.retelling import retold
from app.alerts.wording import speaking
from app.health import conditions
from app.net.failures import Failure
from tests.support.machine import free_port
from tests.support.markets import Market

_COMMAND = r"stocksync [\w -]+"
_OUTSIDE_WORDS = r"\((HTTP \d|{|[A-Z_]+:).*?\)\."


def english_in(text):
    """Two Latin words in a row. Names and settings stand alone, or begin with a capital."""
    return re.findall(r"\b[A-Za-z]+ [a-z]+\b", re.sub(f"{_COMMAND}|{_OUTSIDE_WORDS}", "", text))


def in_russian(error, **options):
    with speaking("ru"):
        return retold(str(error), **options)


def message_of(shop, kind):
    shop.cycle()
    found = conditions.assess(shop.settings, language="ru")
    (message,) = (each.message for each in found if each.kind == kind)
    assert english_in(message) == [], message
    return message


@pytest.mark.parametrize("way", ["ozon", "wildberries", "yandex_market"])
def test_a_marketplaces_usual_errors_are_retold(sandbox, way):
    market = Market(sandbox, way)

    def told():
        with pytest.raises(Failure) as failure:
            market.write({"MUG": 1})
        text = in_russian(failure.value)
        assert english_in(text) == [], text
        return text

    for status, words in [
        (401, "не принял"),
        (403, "пишите"),
        (429, "уменьшите requests_per_minute"),
        (503, "ответил ошибкой (HTTP 503"),
    ]:
        market.answer("write", status, "")
        assert words in told()
    market.account.fail("garbage", "write", times=1)
    assert "проверьте base_url" in told()


def test_a_refused_key_arrives_with_the_marketplaces_own_words(watch, shop, ozon):
    shop.configure(language="ru")
    ozon.revoke_key()

    (alarm,) = watch.after(seconds=1)
    assert english_in(alarm) == []
    assert "Ozon не принял ключ (HTTP 403: Api-key is deactivated" in alarm
    assert "Создайте новый ключ в личном кабинете" in alarm


def test_a_refused_item_is_told_with_its_mend(shop, ozon):
    shop.stock_up({"MUG": 5}, ozon)
    ozon.refuse("MUG", "PRODUCT_IS_ARCHIVED")

    assert "Верните товар из архива" in message_of(shop, "items_refused")


def test_a_marketplace_that_is_silent_is_told(shop, ozon):
    shop.read_catalogues()
    shop.configure(timers={"silence": "200ms"})
    ozon.fail("hang", "orders")

    alarm = message_of(shop, "channel_failing")
    assert "не отвечает 0.2 с" in alarm and "проверьте сеть" in alarm


@pytest.mark.parametrize(
    ("fault", "options", "cause", "mend"),
    [
        ("error", {"status": 401}, "ответил HTTP 401", "token"),
        ("error", {"status": 503}, "ответил HTTP 503", "что источник работает"),
        ("throttle", {"retry_after": 60}, "слишком много запросов", "увеличьте interval"),
        ("empty", {}, "выгрузка пуста", "выгрузите заново"),
    ],
    ids=["refused", "down", "429", "empty"],
)
def test_a_source_that_gives_no_stock_is_told(shop, ozon, wms, fault, options, cause, mend):
    wms.fail(fault, **options)

    alarm = message_of(shop, "source_failing")
    assert cause in alarm and mend in alarm


def test_a_source_that_cannot_be_reached_is_told(shop, ozon):
    shop.configure(sources={"wms": {"url": f"http://127.0.0.1:{free_port()}/stock"}})

    alarm = message_of(shop, "source_failing")
    assert "в соединении отказано" in alarm and "что источник работает" in alarm


@pytest.mark.parametrize(
    ("content", "age_seconds", "cause", "mend"),
    [
        (None, 0, "Нет файла", "Проверьте path"),
        ("sku,quantity\nMUG,5\nCU", 0, "оборван", "Выгрузите заново"),
        ("sku,quantity\nMUG,9\n", 600, "старее уже прочитанной", "Выгрузите остатки заново"),
        ("sku,price\nMUG,900\n", 0, "Не найден столбец с количеством", "Укажите столбец"),
    ],
    ids=["missing", "cut off", "older", "no column"],
)
def test_an_export_that_cannot_be_used_is_told(
    shop, ozon, monkeypatch, content, age_seconds, cause, mend
):
    monkeypatch.setattr("app.sources.folder.QUIET_SECONDS", 0)
    export = shop.folder / "stock.csv"
    export.write_text("sku,quantity\nMUG,5\nCUP,3\n")
    shop.config["sources"]["wms"] = {"kind": "file", "path": "stock.csv"}
    shop.save()
    shop.sync()
    modified = export.stat().st_mtime - age_seconds
    export.unlink()
    if content:
        export.write_text(content)
        os.utime(export, (modified, modified))

    alarm = message_of(shop, "source_failing")
    assert cause in alarm and mend in alarm


def test_names_and_unknown_words_stay_as_they_are():
    error = r'/srv/row 1.csv: row 2: the quantity "row 3 \1 {x}" is not a number; quota spent'

    assert in_russian(error) == (
        r'/srv/row 1.csv: строка 2: количество "row 3 \1 {x}" — не число; quota spent'
    )
    assert retold(error) == error


def test_an_error_is_shortened_after_it_is_retold():
    assert in_russian("x: the connection was closed without a reply", most=30) == (
        "x: соединение закрыто без отв…"
    )


@pytest.mark.parametrize("name", ['"Seat row 2"', '"Front row 1 (new)"', "/data/my row 5.csv"])
def test_a_name_that_holds_a_phrase_stays_as_it_is(name):
    with speaking("ru"):
        assert retold(f"row 3, {name}") == f"строка 3, {name}"
