"""A loopback web server whose every answer a test writes, byte for byte if it likes."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit


class Exchange(BaseHTTPRequestHandler):
    """One request. `server.answer` is called with it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # The caller has gone.
            super().handle()

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.seen.append(Seen(self))
        self.server.answer(self)

    do_POST = do_CONNECT = do_GET

    def reply(self, body=b"", status=200, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {"Content-Length": len(body), **(headers or {})}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{head}\r\n".encode() + body)

    def hang_up(self, last_words=b""):
        self.wfile.write(last_words)
        self.close_connection = True

    def drip(self, start):
        self.wfile.write(start)
        while not self.server.stopped.wait(0.02):
            self.wfile.write(b"a")


class Seen:
    def __init__(self, exchange):
        self.method, self.path, self.query = exchange.command, exchange.path, exchange.query
        self.headers, self.body = exchange.headers, exchange.body
        self.port = exchange.client_address[1]


class Stub(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.seen = []
        self.answer = lambda exchange: exchange.reply()
        self.stopped = threading.Event()

    def always(self, *args, **options):
        self.answer = lambda exchange: exchange.reply(*args, **options)


@contextmanager
def serving(tls=None):
    with Stub() as stub:
        if tls:
            stub.socket = tls.wrap_socket(stub.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=stub.serve_forever, daemon=True).start()
        try:
            yield stub
        finally:
            stub.stopped.set()
            stub.socket.shutdown(socket.SHUT_RDWR)  # Wakes `serve_forever`.
            stub.shutdown()
