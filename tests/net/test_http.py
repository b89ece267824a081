import base64
import gzip
import io
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from app.net import connections, http
from app.net.failures import AccountRefused, TryAgain
from app.settings.timers import Timers
from tests.support.stub import serving

pytestmark = pytest.mark.timeout(20)

OK = b"HTTP/1.1 200 OK\r\n"


def call(url, method="GET", timers=None, **options):
    return http.request(method, url, timers=Timers(**timers or {}), **options)


def failure(url, method="GET", **options):
    with pytest.raises(TryAgain) as raised:
        call(url, method, **options)
    return raised.value


@contextmanager
def raw_server(talk):
    """Hands its first connection to `talk`, and yields its port."""

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            talk(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def test_a_reply_of_any_status_is_returned_and_asked_for_once(stub):
    stub.always({"error": "busy"}, 503, {"retry-after": "7"})
    reply = call(stub.url, "POST", json={"sku": "Чашка"}, params={"a": 1})
    assert (reply.status, reply.json(), reply.headers["Retry-After"]) == (
        503,
        {"error": "busy"},
        "7",
    )
    [seen] = stub.seen
    assert (seen.path, seen.body.decode()) == ("/?a=1", '{"sku":"Чашка"}')


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("7", 7), ("0.5", 0.5), ("Sat, 02 Jan 2027 10:01:00 GMT", 60), ("soon", 0), ("-3", 0)],
)
def test_retry_after_is_read_as_seconds_or_as_a_date(stub, value, seconds):
    stub.always(b"", 429, {"Retry-After": value, "Date": "Sat, 02 Jan 2027 10:00:00 GMT"})
    assert call(stub.url).retry_after_seconds == seconds


def test_a_page_in_place_of_json_is_worth_another_try(stub):
    stub.always(b"<html>")
    with pytest.raises(TryAgain, match="not JSON"):
        call(stub.url).json()


def test_only_a_good_body_is_streamed_into_the_file(stub):
    file = io.BytesIO()
    stub.always(b"sorry", 500)
    assert call(stub.url, into=file).body == b"sorry"
    stub.always(gzip.compress(b"stock"), headers={"Content-Encoding": "gzip"})
    assert (call(stub.url, into=file).body, file.getvalue()) == (b"", b"stock")


@pytest.mark.parametrize(
    "start",
    [OK + b"X-Pad: ", OK + b"Content-Length: 9999\r\n\r\n", OK + b"\r\n"],
    ids=["headers", "body", "body with no length"],
)
def test_a_dripping_reply_is_cut_at_the_deadline_in_any_thread(stub, start):
    def after_a_good_call():
        call(stub.url)
        stub.answer = lambda exchange: exchange.drip(start)
        return failure(stub.url, timers={"call": "300ms"})

    with ThreadPoolExecutor() as pool:
        error = pool.submit(after_a_good_call).result()
    assert str(error) == "127.0.0.1: no whole reply within 0.3 s"
    assert error.maybe_applied


def test_silence_ends_a_call_unless_it_was_given_longer(stub):
    stub.answer = lambda exchange: (time.sleep(0.3), exchange.reply(b"late"))
    timers = {"silence": "100ms", "call": "5s"}
    assert "silent for 0.1 s" in str(failure(stub.url, timers=timers))
    assert call(stub.url, timers=timers, total_seconds=10).body == b"late"


def test_a_name_lookup_that_hangs_is_left_behind(stub, monkeypatch):
    answered, lookup = threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args: answered.wait() and lookup(*args))
    error = failure(stub.url, timers={"connect": "100ms"})
    answered.set()
    assert "no connection within 0.1 s" in str(error)
    assert not error.maybe_applied


def test_a_dripping_tls_handshake_is_cut():
    def drip(connection):
        connection.sendall(b"\x16\x03\x03\x3f\xff")
        while True:
            time.sleep(0.02)
            connection.sendall(b"\x02")

    with raw_server(drip) as port:
        error = failure(f"https://127.0.0.1:{port}", timers={"connect": "200ms"})
    assert "no connection within 0.2 s" in str(error)
    assert not error.maybe_applied


def test_nothing_is_sent_once_the_deadline_has_passed(stub):
    call(stub.url)
    assert not failure(stub.url, "POST", json=[1], total_seconds=0).maybe_applied
    call(stub.url)
    assert [seen.method for seen in stub.seen] == ["GET", "GET"]


@pytest.mark.parametrize(
    "last_words",
    [
        b"",
        OK + b"Content-Length: 10\r\n\r\nhalf",
        OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
        OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"A,1\n" * 99, mtime=0)[:-9],
        OK + b"Content-Encoding: gzip\r\n\r\nnot packed",
        b"220 mail service ready\r\n",
    ],
)
def test_a_broken_reply_fails_without_a_retry_or_a_trace_of_the_address(stub, last_words):
    stub.answer = lambda exchange: exchange.hang_up(last_words)
    error = failure(f"{stub.url}/bot1:hidden/send?key=hidden")
    assert error.maybe_applied
    assert str(error).startswith("127.0.0.1: the ")
    assert "hidden" not in str(error)
    assert error.__cause__ is error.__context__ is None
    assert len(stub.seen) == 1


def test_a_refused_connection_was_certainly_not_applied():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = failure(f"http://127.0.0.1:{closed.getsockname()[1]}", "POST")
    assert (str(error), error.maybe_applied) == ("127.0.0.1: connection refused", False)


def test_the_cap_counts_unpacked_bytes(stub):
    stub.always(gzip.compress(bytes(2**21)), headers={"Content-Encoding": "gzip"})
    assert "larger than 1 MiB" in str(failure(stub.url, max_bytes=2**20))
    assert len(call(stub.url, max_bytes=2**21).body) == 2**21


@pytest.mark.parametrize("limit", ["IDLE_SECONDS", "LIFETIME_SECONDS"])
def test_a_connection_is_kept_but_not_for_ever(stub, monkeypatch, limit):
    call(stub.url)
    call(stub.url)
    monkeypatch.setattr(connections, limit, 0)
    call(stub.url)
    first, second, third = (seen.port for seen in stub.seen)
    assert first == second != third


def test_a_forked_child_opens_its_own_connection(stub):
    call(stub.url)
    if (child := os.fork()) == 0:
        try:
            call(stub.url)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    call(stub.url)
    before, forked, after = (seen.port for seen in stub.seen)
    assert before == after != forked


def test_threads_get_their_own_replies(stub):
    stub.answer = lambda exchange: exchange.reply(exchange.body)
    with ThreadPoolExecutor(8) as pool:
        echoes = pool.map(lambda number: call(stub.url, "POST", json=number).json(), range(100))
    assert list(echoes) == list(range(100))


def test_no_cookie_and_no_netrc_entry_is_sent(stub, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    stub.always(headers={"Set-Cookie": "session=1"})
    call(stub.url)
    call(stub.url)
    assert not {"Cookie", "Authorization"} & set(stub.seen[1].headers)


def test_credentials_follow_a_redirect_only_within_their_origin(stub):
    with serving() as other:
        other.always(b"arrived")
        hops = {"/a": "/b", "/b": other.url}
        stub.answer = lambda exchange: exchange.reply(b"", 307, {"Location": hops[exchange.path]})
        reply = call(f"{stub.url}/a", headers={"Api-Key": "k"}, auth=("u", "p"), data=b"secret")
    assert reply.body == b"arrived"
    assert {"Api-Key", "Authorization"} <= set(stub.seen[1].headers)
    assert not {"Api-Key", "Authorization"} & set(other.seen[0].headers)
    assert other.seen[0].body == b""


def test_a_redirected_post_stays_a_post_or_is_not_followed(stub):
    with serving() as other:
        hops = {"/a": (308, "/b"), "/b": (302, "/c"), "/away": (307, other.url)}

        def redirect(exchange):
            status, location = hops[exchange.path]
            exchange.reply(b"", status, {"Location": location})

        stub.answer = redirect
        assert call(f"{stub.url}/a", "POST", json=[1]).status == 302
        assert call(f"{stub.url}/away", "POST", json=[1]).status == 307
    assert [(seen.method, seen.body) for seen in stub.seen] == [("POST", b"[1]")] * 3
    assert other.seen == []


def test_a_redirect_loop_ends(stub):
    stub.always(b"", 302, {"Location": "/"})
    assert "too many redirects" in str(failure(stub.url))


def test_a_cyrillic_user_name_is_sent_as_utf8(stub):
    call(stub.url, auth=("Склад", "пароль"))
    call(stub.url.replace("//", "//Склад:пароль@"))
    expected = "Basic " + base64.b64encode("Склад:пароль".encode()).decode()
    assert [seen.headers["Authorization"] for seen in stub.seen] == [expected] * 2


@pytest.mark.parametrize("key", ["hiddenс", "hidden\nX: 1", "hidden\u00a0"])
def test_a_key_that_http_cannot_carry_is_refused_without_being_shown(stub, key):
    with pytest.raises(AccountRefused, match="Api-Key header") as raised:
        call(stub.url, headers={"Api-Key": key})
    assert "hidden" not in str(raised.value)
    assert stub.seen == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificate_is_trusted_only_through_the_ca_bundle(tmp_path, monkeypatch):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stub "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
        shell=True,
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with serving(tls) as stub:
        url = f"https://127.0.0.1:{stub.port}"
        error = failure(url)
        assert "certificate is not trusted" in str(error)
        assert not error.maybe_applied

        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert.pem"))
        assert call(url).status == 200
        assert "certificate is not trusted" in str(failure(f"https://localhost:{stub.port}"))
        stub.answer = lambda exchange: exchange.drip(OK + b"\r\n")
        assert "no whole reply" in str(failure(url, total_seconds=0.3))


def test_the_proxy_of_the_environment_is_used_except_for_loopback(stub, monkeypatch):
    monkeypatch.setenv("http_proxy", stub.url)
    monkeypatch.setenv("no_proxy", "elsewhere.invalid")
    call("http://wms.invalid/stock")
    call(f"{stub.url}/direct")
    assert [seen.path for seen in stub.seen] == ["http://wms.invalid/stock", "/direct"]


def test_a_tunnel_that_the_proxy_refuses_sent_nothing(stub):
    stub.always(b"", 407)
    error = failure("https://wms.invalid/hidden", proxy=stub.url)
    assert str(error) == "wms.invalid: no connection could be made (through a proxy)"
    assert not error.maybe_applied


def test_a_socks_proxy_carries_the_call():
    def socks(connection):
        connection.recv(99)
        connection.sendall(b"\x05\x00")
        target = connection.recv(99)[5:-2]
        connection.sendall(b"\x05\x00\x00\x01" + bytes(6))
        connection.recv(9999)
        connection.sendall(OK + b"\r\n" + target)

    with raw_server(socks) as port:
        assert (
            call("http://wms.invalid", proxy=f"socks5h://127.0.0.1:{port}").body == b"wms.invalid"
        )
