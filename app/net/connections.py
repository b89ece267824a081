"""Kept-alive connections that obey the deadlines of the call that is using them."""

import functools
import logging
import os
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH, get_environ_proxies, select_proxy
from urllib3.connection import HTTPConnection

from app.deadlines import Deadline
from app.net.background import in_background
from app.net.failures import AccountRefused
from app.settings.service import is_loopback

# Routers forget a quiet connection without telling either end, and addresses move.
IDLE_SECONDS = 20.0
LIFETIME_SECONDS = 300.0

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")

# Its debug lines and warnings quote the path, where Telegram keeps its token.
logging.getLogger("urllib3").setLevel(logging.ERROR)


@dataclass
class Call:
    """The limits of one call, redirects included, and how far it has come."""

    deadline: Deadline
    connect_seconds: float
    silence_seconds: float
    sent: bool = False


class ConnectTimeoutError(Exception):
    """No OSError, so that urllib3 passes it on as it is."""


def send(request: PreparedRequest, call: Call, proxy: str | None) -> Response:
    """Send once, and return when the headers have come."""
    _thread.call = call
    return _thread.adapter.send(
        request,
        stream=True,
        timeout=(call.connect_seconds, call.silence_seconds),
        proxies={"all": proxy} if proxy else {},
    )


@functools.lru_cache(maxsize=256)
def environment_proxy(scheme: str, host: str, port: int) -> str | None:
    """What HTTPS_PROXY and its kin say. Looked up once: it costs more than a whole call."""
    if is_loopback(host):
        return None
    origin = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
    return select_proxy(origin, get_environ_proxies(origin))


class _Bounded(HTTPConnection):
    """Mixed into each of urllib3's connections: plain, TLS and SOCKS."""

    _connecting: Deadline
    _opened_at = _used_at = 0.0

    @property
    def is_connected(self) -> bool:
        now = time.monotonic()
        young = now - self._opened_at < LIFETIME_SECONDS and now - self._used_at < IDLE_SECONDS
        return young and super().is_connected

    def connect(self) -> None:
        """One deadline covers the name lookup, TCP, the proxy's handshake and TLS."""
        call = _thread.call
        seconds = min(call.connect_seconds, call.deadline.remaining_seconds)
        with Deadline(seconds) as self._connecting:
            try:
                super().connect()
            except Exception:
                if self._connecting.remaining_seconds > 0:
                    raise
        if self._connecting.remaining_seconds <= 0:
            raise ConnectTimeoutError
        self._opened_at = time.monotonic()

    def _new_conn(self) -> socket.socket:
        opened = in_background(super()._new_conn)
        try:
            sock = opened.result(self._connecting.remaining_seconds)
        except TimeoutError:
            opened.add_done_callback(_close_late)
            raise
        self._connecting.watch(sock.fileno())
        return sock

    def request(self, *args: Any, **kwargs: Any) -> None:
        call = _thread.call
        if self.sock is None:
            self.connect()
        assert self.sock is not None
        # A process that was frozen must not send what another has long since replaced.
        if call.deadline.remaining_seconds <= 0:
            raise TimeoutError
        call.deadline.watch(self.sock.fileno())
        call.sent = True
        self.timeout = call.silence_seconds
        self._used_at = time.monotonic()
        super().request(*args, **kwargs)

    def send(self, data: Any) -> None:
        # Headers and body leave apart, and a freeze may fall between them.
        if _thread.call.deadline.remaining_seconds <= 0:
            raise TimeoutError
        super().send(data)


def _close_late(opened: Future[socket.socket]) -> None:
    if opened.exception() is None:
        opened.result().close()


@functools.cache
def _bounded(connection: type) -> type:
    return _Bounded if connection is HTTPConnection else type("Bounded", (_Bounded, connection), {})


@functools.cache
def _trusting(bundle: str) -> ssl.SSLContext:
    """Shared, because loading the certificates takes longer than a handshake."""
    try:
        if Path(bundle).is_dir():
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError:
        raise AccountRefused(
            f"No certificates could be read from {bundle}. Mend {' or '.join(_CA_VARIABLES)}."
        ) from None


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        pool.ConnectionCls = _bounded(type(pool).ConnectionCls)
        return pool

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        if host["scheme"] != "https":
            return host, pool
        bundle = next(filter(None, map(os.environ.get, _CA_VARIABLES)), DEFAULT_CA_BUNDLE_PATH)
        return host, {**pool, "ssl_context": _trusting(bundle)}

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The shared context verifies; requests would load its own bundle into it."""


class _PerThread(threading.local):
    """No two threads share a connection, so one's deadline cannot cut another's call."""

    call: Call

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.adapter = _Adapter(pool_connections=32, pool_maxsize=1)


_thread = _PerThread()
os.register_at_fork(after_in_child=_thread.reset)
