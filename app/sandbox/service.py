"""What every stand-in shares: routes, counters and faults."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, TypeVar, get_args, get_type_hints

import msgspec

from app.sandbox.faults import Fault, FaultKind
from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.wire import Wire

T = TypeVar("T")

_GARBAGE = b"<html><body><h1>We will be back soon</h1></body></html>"


class Site(NamedTuple):
    """What a service knows of the sandbox around it."""

    url: str
    clock: Callable[[], datetime]


class Route(NamedTuple):
    method: str
    pattern: str
    """A regular expression for the whole path; its named groups become `request.parts`."""
    handler: Callable[[Request], Any]
    """Runs under the service's lock. Returns a Response, or content to send as JSON."""
    lane: str = "other"
    empty: Any = ()
    """What the "empty" fault answers with."""


class Service:
    """A subclass sets `routes`, and overrides `admit`, `error` and `too_many` as it needs."""

    controls: ClassVar[tuple[str, ...]] = ("fail", "heal")
    """The methods that the control API offers."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.routes: Sequence[Route] = ()
        self.lock = threading.RLock()
        self.latency = 0.0
        """Seconds that each reply takes."""
        self.requests: Counter[str] = Counter()
        """By lane, refused ones included."""
        self.in_flight: Counter[str] = Counter()
        self.on_exchange: Callable[[Request, Response], None] | None = None
        """Is shown each response before it is sent."""
        self._faults: list[Fault] = []

    def fail(
        self,
        kind: FaultKind,
        lane: str | None = None,
        times: int | None = None,
        after: int = 0,
        **options: Any,
    ) -> Fault:
        """Switches a fault on, for requests that get past the key and the limiter."""
        if kind not in get_args(FaultKind):
            raise ValueError(f'"{kind}" is no fault; there are: {", ".join(get_args(FaultKind))}')
        lanes = sorted({route.lane for route in self.routes})
        if lane is not None and lane not in lanes:
            raise ValueError(f'"{lane}" is no lane here; there are: {", ".join(lanes)}')
        types = get_type_hints(Fault)
        for name, value in options.items():
            try:
                msgspec.convert(value, types[name])
            except (KeyError, msgspec.ValidationError):
                raise ValueError(f"A fault cannot have {name} = {value!r}") from None
        fault = Fault(kind, lane, times, after, **options)
        self._faults.append(fault)
        return fault

    def heal(self) -> None:
        faults, self._faults = self._faults, []
        for fault in faults:
            fault.release()

    def state(self) -> dict[str, Any]:
        """What the control API shows."""
        faults = [
            {"kind": each.kind, "lane": each.lane, "hits": each.hits} for each in self._faults
        ]
        return {"requests": dict(self.requests), "faults": faults}

    def owns(self, request: Request) -> bool:
        """Whether the request names this service, among several with the same routes."""
        return True

    def admit(self, request: Request) -> None:
        """Checks the key and the limits as a request arrives; raises Refusal."""

    def error(self, status: int, message: str) -> Response:
        """An error in this service's own shape."""
        return json_response({"error": message}, status)

    def too_many(self, wait_seconds: float) -> Response:
        return json_response(
            {"error": "Too many requests"}, 429, {"Retry-After": f"{wait_seconds:g}"}
        )

    def settle(self, request: Request, response: Response) -> None:
        """Has the last word on a response, under the lock."""

    def parse(self, content: bytes | Mapping[str, str], shape: type[T]) -> T:
        """A body or a query as `shape`; anything else is refused with a 400."""
        try:
            if isinstance(content, bytes):
                return msgspec.json.decode(content or b"{}", type=shape)
            return msgspec.convert(content, shape, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Refusal(self.error(400, f"Request validation error: {error}")) from None

    def find_route(self, request: Request) -> Route | None:
        for route in self.routes:
            if route.method == request.method and (
                found := re.fullmatch(route.pattern, request.path)
            ):
                request.parts = found.groupdict()
                return route
        return None

    def serve(self, route: Route, request: Request, wire: Wire) -> None:
        request.lane = route.lane
        response = self._answer(route, request, wire)
        if response is None:
            wire.drop()
            return
        match request.fault:
            case Fault(kind="drip") as fault:
                wire.drip(response, fault)
            case Fault(kind="cut"):
                wire.cut(response)
            case Fault(kind="lose_reply"):
                wire.drop()
            case _:
                wire.send(response)

    def _answer(self, route: Route, request: Request, wire: Wire) -> Response | None:
        try:
            with self.lock:
                self.requests[route.lane] += 1
                self.in_flight[route.lane] += 1
                self.admit(request)
                request.fault = next((f for f in self._faults if f.strikes(route.lane)), None)
            response = self._act(route, request, wire)
        except Refusal as refusal:
            response = refusal.response
        finally:
            if self.latency:
                time.sleep(self.latency)
            with self.lock:
                self.in_flight[route.lane] -= 1
        if response:
            with self.lock:
                self.settle(request, response)
                if self.on_exchange:
                    self.on_exchange(request, response)
        return response

    def _act(self, route: Route, request: Request, wire: Wire) -> Response | None:
        match request.fault:
            case Fault(kind="error", body=None) as fault:
                return self.error(fault.status, fault.message)
            case Fault(kind="error") as fault:
                return json_response(fault.body, fault.status)
            case Fault(kind="throttle") as fault:
                return self.too_many(fault.retry_after)
            case Fault(kind="garbage"):
                return Response(200, _GARBAGE, {"Content-Type": "text/html"})
            case Fault(kind="empty"):
                return json_response(route.empty)
            case Fault(kind="hang") as fault:
                wire.hang(fault)
                return None
            case Fault(kind="hold") as fault:
                with fault.holding():
                    return self._apply(route, request)
        return self._apply(route, request)

    def _apply(self, route: Route, request: Request) -> Response:
        with self.lock:
            result = route.handler(request)
            return result if isinstance(result, Response) else json_response(result)
