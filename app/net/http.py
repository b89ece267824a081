"""The one HTTP client. Every call has deadlines, is sent once, and keeps its secrets."""

import base64
import gzip
import io
import re
import socket
import ssl
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPException, IncompleteRead, RemoteDisconnected
from typing import Any, NamedTuple, Protocol
from urllib.parse import urljoin, urlsplit

import msgspec
from requests import PreparedRequest, Response
from requests.utils import get_auth_from_url
from urllib3.exceptions import DecodeError, HTTPError

from app.deadlines import Deadline
from app.net import connections
from app.net.failures import AccountRefused, TryAgain
from app.settings.timers import Timers

MAX_BYTES = 32 * 2**20

_MOST_REDIRECTS = 5
_CHUNK_BYTES = 2**16
_OWN_HEADERS = {"User-Agent": "stocksync", "Accept": "*/*", "Accept-Encoding": "gzip"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")
_FAULTS = (
    OSError,
    HTTPError,
    HTTPException,
    EOFError,
    zlib.error,
    ValueError,
    connections.ConnectTimeoutError,
)


class TooLarge(TryAgain):
    """The reply, once unpacked, is past `max_bytes`."""


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int


@dataclass(frozen=True, repr=False)
class Reply:
    status: int
    headers: Mapping[str, str]
    """Looked up in any letter case."""
    body: bytes
    url: str
    """The address that answered, after redirects. It may hold secrets."""

    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.body)
        except (ValueError, RecursionError):
            host = urlsplit(self.url).hostname
        raise TryAgain(f"{host} answered HTTP {self.status} with something that is not JSON")

    @property
    def retry_after_seconds(self) -> float:
        """What Retry-After asks for, in seconds or as a date; 0 where it does not say."""
        if (seconds := self.seconds("Retry-After")) is not None:
            return seconds
        if until := self.date("Retry-After"):
            return max(0, (until - (self.date("Date") or datetime.now(UTC))).total_seconds())
        return 0

    def seconds(self, header: str) -> float | None:
        value = self.headers.get(header, "").strip()
        return float(value) if re.fullmatch(r"\d{1,9}(\.\d+)?", value) else None

    def date(self, header: str) -> datetime | None:
        try:
            moment = parsedate_to_datetime(self.headers.get(header, ""))
        except (ValueError, OverflowError):
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def origin(url: str) -> Origin | None:
    """Who receives a request to this address; None where it is no web address."""
    try:
        parts = urlsplit(url)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        port = parts.port or usual_port
    except (ValueError, KeyError):
        return None
    return Origin(parts.scheme, parts.hostname, port) if parts.hostname else None


def request(
    method: str,
    url: str,
    *,
    timers: Timers,
    headers: Mapping[str, str] | None = None,
    params: Any = None,
    json: Any = None,
    data: Any = None,
    auth: tuple[str, str] | None = None,
    total_seconds: float | None = None,
    max_bytes: int = MAX_BYTES,
    proxy: str | None = None,
    into: Sink | None = None,
) -> Reply:
    """The whole reply, whatever its status; with `into`, a 2xx body is written there instead.

    Raises `TryAgain` for the network and for deadlines, and `AccountRefused` for an address or a
    header that cannot be sent. A redirect that cannot be followed safely is returned as it is.
    """
    call_seconds = timers.call.total_seconds()
    seconds = call_seconds if total_seconds is None else total_seconds
    silence_seconds = seconds if seconds > call_seconds else timers.silence.total_seconds()
    outgoing = _prepare(method, url, headers or {}, params, json, data, auth)

    with Deadline(seconds) as deadline:
        call = connections.Call(deadline, timers.connect.total_seconds(), silence_seconds)
        for _ in range(1 + _MOST_REDIRECTS):
            target = origin(str(outgoing.url))
            assert target is not None
            route = proxy or connections.environment_proxy(*target)
            try:
                with connections.send(outgoing, call, route) as response:
                    redirected = _redirected(outgoing, response)
                    reply = _receive(response, into, max_bytes)
                if deadline.fired:  # Its shutdown reads as the end of the reply.
                    raise TimeoutError
            except _FAULTS as error:
                cause = _cause(error, call, seconds) + (" (through a proxy)" if route else "")
                break
            if redirected is None:
                return reply
            outgoing = redirected
        else:
            cause = "too many redirects"
    # Raised out here so that nothing is chained to it: the libraries' errors quote the address.
    raise TryAgain(f"{urlsplit(str(outgoing.url)).hostname}: {cause}", maybe_applied=call.sent)


def _prepare(
    method: str,
    url: str,
    headers: Mapping[str, str],
    params: Any = None,
    json: Any = None,
    data: Any = None,
    auth: tuple[str, str] | None = None,
) -> PreparedRequest:
    outgoing = PreparedRequest()
    outgoing.prepare_method(method)
    try:
        outgoing.prepare_url(url, params)
    except ValueError:
        outgoing.url = ""
    if origin(str(outgoing.url)) is None:
        raise AccountRefused("The address is not valid. Write it like https://example.com/path.")

    outgoing.prepare_headers(None)
    outgoing.headers.update(_OWN_HEADERS)
    if json is not None:
        data = msgspec.json.encode(json)
        outgoing.headers["Content-Type"] = "application/json"
    if any(login := auth or get_auth_from_url(url)):
        # requests would encode it as Latin-1, which has no room for 1C's Cyrillic user names.
        outgoing.headers["Authorization"] = (
            "Basic " + base64.b64encode(":".join(login).encode()).decode()
        )
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise AccountRefused("A header's name may hold only Latin letters, digits and dashes.")
        if not _HEADER_VALUE.fullmatch(value):
            raise AccountRefused(
                f"The value for the {name} header holds a character that HTTP cannot carry, "
                "such as a Cyrillic letter or a line break. Copy the key again."
            )
        outgoing.headers[name] = value.strip()
    outgoing.prepare_body(data.encode() if isinstance(data, str) else data, None)
    return outgoing


def _redirected(outgoing: PreparedRequest, response: Response) -> PreparedRequest | None:
    """The request to send next. It keeps its method, and takes nothing to another origin."""
    if not response.is_redirect:
        return None
    location = response.headers["Location"].encode("latin-1").decode(errors="replace")
    url = urljoin(str(outgoing.url), location)
    reads = outgoing.method in ("GET", "HEAD")
    if origin(url) == origin(str(outgoing.url)) and (reads or response.status_code in (307, 308)):
        following = outgoing.copy()
        following.prepare_url(url, None)
        return following
    return _prepare(str(outgoing.method), url, {}) if reads and origin(url) else None


def _receive(response: Response, into: Sink | None, max_bytes: int) -> Reply:
    body = io.BytesIO()
    if into is None or not 200 <= response.status_code < 300:
        into, max_bytes = body, max_bytes if into is None else MAX_BYTES
    size = 0
    for chunk in _chunks(response):
        size += len(chunk)
        if size > max_bytes:
            host = urlsplit(response.url).hostname
            raise TooLarge(f"{host}: the reply is larger than {max_bytes / 2**20:.4g} MiB")
        into.write(chunk)
    return Reply(response.status_code, response.headers, body.getvalue(), response.url)


def _chunks(response: Response) -> Iterator[bytes]:
    if response.headers.get("Content-Encoding", "").lower() != "gzip":
        yield from response.raw.stream(_CHUNK_BYTES, decode_content=True)
        return
    # urllib3 would take a gzip stream that stops short for a whole one.
    with gzip.GzipFile(fileobj=response.raw, mode="rb") as unpacked:
        while chunk := unpacked.read(_CHUNK_BYTES):
            yield chunk


def _cause(error: BaseException, call: connections.Call, seconds: float) -> str:
    """In our own words, from the innermost error that tells."""
    if call.deadline.remaining_seconds <= 0:
        return f"no {'whole reply' if call.sent else 'connection'} within {seconds:.3g} s"
    chain = [error]
    while inner := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(inner)
    for link in reversed(chain):
        match link:
            case TimeoutError() if call.sent:
                return f"silent for {call.silence_seconds:.3g} s"
            case TimeoutError() | connections.ConnectTimeoutError():
                return f"no connection within {call.connect_seconds:.3g} s"
            case socket.gaierror():
                return "the name was not found"
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted ({link.verify_message})"
            case ssl.SSLError():
                return f"TLS failed ({link.reason})"
            case RemoteDisconnected():
                return "the connection was closed without a reply"
            case IncompleteRead() | EOFError():
                return "the reply was cut off"
            case DecodeError() | zlib.error() | gzip.BadGzipFile():
                return "the reply could not be unpacked"
            case OSError(strerror=str(reason)):
                return reason.lower()
    return "the reply was cut off or is not HTTP" if call.sent else "no connection could be made"
