"""Being asked to stop, in a way that lets the servers and programs be cleaned up."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def handling(
    signals: Iterable[signal.Signals], handler: Callable[[int, FrameType | None], None]
) -> Iterator[None]:
    """Set a handler for the block. Only the main thread gets signals; elsewhere, do nothing."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signals:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def unwinding() -> Iterator[None]:
    """Have SIGTERM and SIGHUP leave the block as Ctrl-C does, not end the process on the spot."""

    def leave(number: int, frame: FrameType | None) -> None:
        raise SystemExit(128 + number)

    with handling([n for n in STOPS if signal.getsignal(n) == signal.SIG_DFL], leave):
        yield


def wait() -> None:
    """Block until asked to stop. Under `nohup`, a closed terminal does not ask."""
    stops = [n for n in STOPS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    with suppress(KeyboardInterrupt), handling(stops, signal.default_int_handler):
        while True:
            time.sleep(1)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """See a clean-up through, whatever an impatient second Ctrl-C asks."""
    with handling(STOPS, lambda number, frame: None):
        yield
