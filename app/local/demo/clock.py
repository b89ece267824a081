"""The demo's time, of which starting and stopping take their share."""

import time


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._started_at = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started_at

    @property
    def left(self) -> float:
        return self.seconds - self.elapsed
