"""The ways a response can travel, sound and broken."""

import select
import socket
from http import HTTPStatus

from app.sandbox.faults import Fault
from app.sandbox.messages import Response

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Wire:
    """One connection. Its methods raise OSError once the caller has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def send(self, response: Response) -> None:
        self._connection.sendall(_head(response) + _rest(response))

    def drop(self) -> None:
        self._connection.shutdown(socket.SHUT_RDWR)

    def cut(self, response: Response) -> None:
        head, rest = _head(response), _rest(response)
        lost = (len(response.body) + 1) // 2
        self._connection.sendall(head + rest[:-lost] if lost else head[: len("HTTP/1.1")])
        self.drop()

    def hang(self, fault: Fault) -> None:
        """Says nothing until the fault is released or the caller leaves."""
        while not fault.released.is_set():
            if select.select([self._connection], [], [], 0.02)[0]:
                return

    def drip(self, response: Response, fault: Fault) -> None:
        """Sends padding byte by byte until the fault is released, and then the rest."""
        if fault.part == "body" and response.body:
            start, drop = b"Transfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n"
            end = b"%x\r\n%b\r\n0\r\n\r\n" % (len(response.body), response.body)
        else:
            start, drop, end = b"X-Padding: ", b".", b"\r\n" + _rest(response)
        self._connection.sendall(_head(response) + start)
        while not fault.released.wait(fault.interval):
            self._connection.sendall(drop)
        self._connection.sendall(end)


def _head(response: Response) -> bytes:
    lines = [f"HTTP/1.1 {response.status} {_PHRASES.get(response.status, 'Error')}"]
    lines += [f"{name}: {value}" for name, value in response.headers.items()]
    return "".join(f"{line}\r\n" for line in lines).encode()


def _rest(response: Response) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(response.body), response.body)
