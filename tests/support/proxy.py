"""A loopback TCP proxy that loses data as a network does: without a word to either end."""

import select
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy:
    """Stands before the server of a URL for the length of a `with` block. Connect to `url`."""

    def __init__(self, server_url):
        parts = urlsplit(server_url)
        self._server = (parts.hostname, parts.port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        port = self._listener.getsockname()[1]
        self.url = server_url.replace(f":{parts.port}/", f":{port}/")
        self._clients = set()
        self._forgotten = set()
        self._silent = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in [self._listener, *self._clients]:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def forget_connections(self):
        """Those that are open now stay open and carry nothing, for good. New ones work."""
        self._forgotten |= set(self._clients)

    def silence(self):
        """Until `heal`, new connections too are accepted and carry nothing."""
        self._silent = True
        self.forget_connections()

    def heal(self):
        self._silent = False

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.add(client)
                if self._silent:
                    self._forgotten.add(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(self._server) as server:
            self._relay(client, server)
        self._clients.discard(client)
        self._forgotten.discard(client)

    def _relay(self, client, server):
        ends = {each.fileno(): each for each in (client, server)}
        poll = select.poll()
        for each in ends.values():
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            poll.register(each, select.POLLIN)
        while True:
            for number, _ in poll.poll():
                data = ends[number].recv(1 << 16)
                if client in self._forgotten and (data or ends[number] is server):
                    if not data:
                        poll.unregister(server)
                elif data:
                    (server if ends[number] is client else client).sendall(data)
                else:
                    return
