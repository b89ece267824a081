"""For waits that nothing can interrupt: a name lookup, a hung mount, a database driver."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Runs in a thread that can be left behind. An executor's would hold up the process's exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="background", daemon=True).start()
    return outcome
