"""Requests and responses, as the stand-ins see them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

import msgspec

from app.sandbox.faults import Fault


@dataclass
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    headers: Message
    body: bytes
    parts: Mapping[str, str] = field(default_factory=dict)
    """The named groups of its route's pattern."""
    lane: str = "other"
    fault: Fault | None = None


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """Ends a request early, with this response."""

    def __init__(self, response: Response) -> None:
        super().__init__(response.status)
        self.response = response


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(
        status,
        msgspec.json.encode(content),
        {"Content-Type": "application/json", **(headers or {})},
    )
