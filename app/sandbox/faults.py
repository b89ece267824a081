"""Faults that a test or a person switches on. `Service.serve` acts them out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

FaultKind = Literal[
    "error", "throttle", "hang", "drip", "lose_reply", "hold", "garbage", "empty", "cut",
    "missing_rows",
]  # fmt: skip


@dataclass
class Fault:
    kind: FaultKind
    lane: str | None = None
    """Strikes only requests of this lane."""
    times: int | None = None
    after: int = 0
    """Lets this many requests through first."""
    status: int = 500
    message: str = "Internal error"
    body: Any = None
    """For "error": the whole reply, in place of one made of `message`."""
    retry_after: float = 1
    part: Literal["body", "headers"] = "body"
    interval: float = 0.05
    """For "drip": seconds between two bytes."""
    skus: list[str] | None = None
    """For "missing_rows": whose rows are left out; by default the first of each reply."""
    hits: int = field(default=0, init=False)
    released: threading.Event = field(default_factory=threading.Event, init=False, repr=False)
    _held: int = field(default=0, init=False, repr=False)
    _change: threading.Condition = field(
        default_factory=threading.Condition, init=False, repr=False
    )

    def strikes(self, lane: str) -> bool:
        """Counts a request, and says whether this fault takes it."""
        with self._change:
            if self.released.is_set() or self.lane not in (None, lane) or self.hits == self.times:
                return False
            if self.after:
                self.after -= 1
                return False
            self.hits += 1
            self._held += self.kind == "hold"
            return True

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Runs its block once the fault is released."""
        self.released.wait()
        try:
            yield
        finally:
            with self._change:
                self._held -= 1
                self._change.notify_all()

    def release(self) -> None:
        """Ends the fault. The requests that it held have been applied when this returns."""
        with self._change:
            self.released.set()
            self._change.wait_for(lambda: not self._held)
