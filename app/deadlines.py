"""Ends a wait on a socket at a deadline, from any thread and whatever the other side does."""

import contextlib
import os
import socket
import threading
import time
from typing import Self

_LOOK_EVERY_SECONDS = 0.05


class Deadline:
    """While open, shuts down the sockets it watches once `seconds` have passed.

    A reader takes that shutdown for the end of the data, so check `fired` before trusting it.
    """

    def __init__(self, seconds: float) -> None:
        self.fired = False
        self._ends_at = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []

    @property
    def remaining_seconds(self) -> float:
        return self._ends_at - time.monotonic()

    def watch(self, descriptor: int) -> None:
        # A duplicate stays valid when its owner closes the original or wraps it in TLS.
        duplicate = socket.socket(fileno=os.dup(descriptor))
        with _keeper.lock:
            self._sockets.append(duplicate)
            self._enforce()

    def __enter__(self) -> Self:
        _keeper.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        with _keeper.lock:
            _keeper.open.discard(self)
            for duplicate in self._sockets:
                duplicate.close()

    def _enforce(self) -> None:
        if self.remaining_seconds <= 0:
            self.fired = True
            for duplicate in self._sockets:
                with contextlib.suppress(OSError):
                    duplicate.shutdown(socket.SHUT_RDWR)


class _Keeper:
    """One thread for all deadlines: a timer thread each would cost more than most queries."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.open: set[Deadline] = set()
        self._needed = threading.Event()
        self._thread: threading.Thread | None = None

    def add(self, deadline: Deadline) -> None:
        with self.lock:
            self.open.add(deadline)
            if not self._needed.is_set():
                self._needed.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._keep, name="deadlines", daemon=True)
                self._thread.start()

    def _keep(self) -> None:
        while self._needed.wait():
            time.sleep(_LOOK_EVERY_SECONDS)
            with self.lock:
                for deadline in self.open:
                    deadline._enforce()
                if not self.open:
                    self._needed.clear()


_keeper = _Keeper()
