"""One loopback port for every service: HTTP/1.1 with keep-alive, a thread a connection."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from app.sandbox.messages import Request, json_response
from app.sandbox.service import Service
from app.sandbox.wire import Wire


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.services: list[Service] = []
        self.connections: set[socket.socket] = set()

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, name="sandbox", daemon=True).start()

    def stop(self) -> None:
        # Shutting the listening socket wakes `serve_forever`, which else looks twice a second.
        for connection in (self.socket, *self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()

    def dispatch(self, request: Request, wire: Wire) -> None:
        """Accounts share paths: a request goes to the one it names, else to the first."""
        found = [(each, route) for each in self.services if (route := each.find_route(request))]
        if not found:
            wire.send(json_response({"code": 5, "message": "Not Found"}, 404))
            return
        service, route = next((pair for pair in found if pair[0].owns(request)), found[0])
        service.serve(route, request, wire)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(OSError):  # The caller has gone.
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(411)
            return
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        body = self.rfile.read(int(length))
        request = Request(self.command, unquote(address.path), query, self.headers, body)
        self.server.dispatch(request, Wire(self.connection))

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Silent: a request line may hold a token."""
