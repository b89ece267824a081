"""A deadline for reads that the system or a driver may never come back from."""

import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from app.net.background import in_background
from app.net.failures import TryAgain

T = TypeVar("T")

_MOST_LEFT_BEHIND = 3

_left_behind: dict[str, list[Future[Any]]] = {}
os.register_at_fork(after_in_child=_left_behind.clear)


def within(seconds: float, name: str, work: Callable[[], T]) -> T:
    """Raises `TryAgain` when the time is up, and at once while earlier tries on `name` pile up."""
    hung = _left_behind[name] = [task for task in _left_behind.get(name, ()) if not task.done()]
    if len(hung) >= _MOST_LEFT_BEHIND:
        raise TryAgain(f"{name} has still not answered {len(hung)} earlier reads.")
    task = in_background(work)
    if not wait([task], seconds).done:
        hung.append(task)
        raise TryAgain(f"{name} did not answer within {seconds:.3g} s.")
    return task.result()
