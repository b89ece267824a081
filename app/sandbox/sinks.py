"""Services that only listen: a dead-man URL and Sentry."""

import gzip
import io
import json
import time
from typing import Any

from app.sandbox.messages import Request
from app.sandbox.service import Route, Service, Site


class DeadMan(Service):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.url = f"{site.url}/dead-man/sandbox-check"
        self.pings: list[float] = []
        """`time.time()` of each."""
        self.routes = [Route(v, "/dead-man/sandbox-check", self._ping) for v in ("GET", "POST")]

    def state(self) -> dict[str, Any]:
        return super().state() | {"pings": len(self.pings)}

    def _ping(self, request: Request) -> Any:
        self.pings.append(time.time())
        return "OK"


class Sentry(Service):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.dsn = site.url.replace("://", "://sandbox@") + "/1"
        self.events: list[dict[str, Any]] = []
        self.check_ins: list[dict[str, Any]] = []
        self.raw = b""
        """Every envelope, decompressed."""
        self.routes = [Route("POST", "/api/1/envelope/", self._receive)]

    def state(self) -> dict[str, Any]:
        return super().state() | {"events": len(self.events), "check_ins": len(self.check_ins)}

    def _receive(self, request: Request) -> Any:
        zipped = request.headers["Content-Encoding"] == "gzip"
        content = gzip.decompress(request.body) if zipped else request.body
        self.raw += content
        envelope = io.BytesIO(content)
        envelope.readline()
        for line in filter(bytes.strip, envelope):
            header = json.loads(line)
            payload = envelope.read(header["length"]) if "length" in header else envelope.readline()
            if header["type"] == "event":
                self.events.append(json.loads(payload))
            elif header["type"] == "check_in":
                self.check_ins.append(json.loads(payload))
        return {}
