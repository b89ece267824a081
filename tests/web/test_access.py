"""Who may read the page and press its buttons."""

import socket

import pytest

from app.errors import ConfigError, Problem
from app.settings.values import Address
from app.web.password import GUESSES_A_MINUTE
from app.web.server import application, serve

PASSWORD = "длинный пароль"
PAGES = ("/", "/sku?name=MUG", "/items", "/items.xlsx", "/dead-letters")
PAUSE = {"path": "/actions/pause", "data": {"channel": "ozon"}}


def actions_of(client):
    return [r.rule for r in client.application.url_map.iter_rules() if "/actions/" in r.rule]


def sign_in(client, password=PASSWORD, **fields):
    return client.post("/sign-in", data={"password": password, **fields})


def test_another_address_than_loopback_needs_a_password(shop, ozon):
    shop.configure(web={"listen": "0.0.0.0:8787"})
    with pytest.raises(ConfigError, match=r"set `password` under \[web\]"):
        _ = shop.settings


def test_a_page_that_is_open_to_others_stays_shut_when_its_password_is_edited_out(shop, ozon):
    assert application(Address("0.0.0.0", 8787)).test_client().get("/").status_code == 403


def test_a_taken_port_is_named(shop, ozon):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(Problem, match=r"cannot listen on 127\.0\.0\.1"):
        serve(Address(*taken.getsockname()))


def test_with_no_password_only_this_machine_is_answered(shop, page, at_work):
    for host in ("localhost:8787", "127.0.0.1:9000", "[::1]:8787"):
        assert page.get("/", headers={"Host": host}).status_code == 200
    for stranger in (
        {"Host": "other.example:8787"},
        {"Host": "127.0.0.1.other.example"},
        {"X-Forwarded-For": "192.0.2.7"},
    ):
        assert {page.get(path, headers=stranger).status_code for path in PAGES} == {403}
        assert page.post(**PAUSE, headers=stranger).status_code == 403
        assert page.get("/metrics", headers=stranger).status_code == 401
        assert page.get("/healthz", headers=stranger).json == {"syncing": True}
    assert not shop.rows("SELECT FROM actions")


def test_another_site_cannot_press_a_button(shop, page):
    client = page.application.test_client()
    for headers in (
        {"Sec-Fetch-Site": "cross-site", "Origin": "http://localhost"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://localhost:5555"},
        {"Origin": "null"},
        {},
    ):
        for path in [*actions_of(client), "/sign-out"]:
            assert client.post(path, data=PAUSE["data"], headers=headers).status_code == 403
    assert {client.get(path).status_code for path in actions_of(client)} == {405}
    assert not shop.rows("SELECT FROM actions")

    assert client.post(**PAUSE, headers={"Origin": "http://localhost"}).status_code == 303


def test_the_password_opens_everything_until_it_is_changed(shop, page, at_work):
    shop.configure(web={"password": PASSWORD})
    assert {page.get(path).status_code for path in (*PAGES, "/metrics")} == {401}
    assert {page.post(path).status_code for path in actions_of(page)} == {401}
    assert page.get("/healthz").json == {"syncing": True}
    assert sign_in(page, "wrong").status_code == 401

    assert sign_in(page, next="/sku?name=MUG").location == "/sku?name=MUG"
    assert {page.get(path).status_code for path in (*PAGES, "/metrics")} == {200}
    assert sign_in(page, next="//other.example").location == "/"
    page.post("/sign-out")
    assert page.get("/").status_code == 401

    sign_in(page)
    shop.configure(web={"password": "another one"})
    assert page.get("/").status_code == 401
    assert page.get("/healthz", auth=("cron", "another one")).json["problems"] == []


def test_guessing_is_cut_short_for_the_guesser_alone(shop, page):
    shop.configure(web={"password": PASSWORD})
    for number in range(GUESSES_A_MINUTE):
        assert page.get("/metrics", auth=("admin", str(number))).status_code == 401

    assert sign_in(page).status_code == 429
    page.environ_base["REMOTE_ADDR"] = "127.0.0.2"
    assert sign_in(page).status_code == 303
