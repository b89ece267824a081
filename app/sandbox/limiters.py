"""The marketplaces' own limiters. They share no code with the gates that they test."""

import math
import time
from collections import deque


class Window:
    """At most `limit` units in any `seconds`."""

    def __init__(self, limit: float, seconds: float) -> None:
        self.limit = math.ceil(limit)
        self._seconds = seconds
        self._spent: deque[tuple[float, int]] = deque()
        self._used = 0

    @property
    def remaining(self) -> int:
        return self.limit - self._used

    def take(self, units: int = 1) -> float:
        """Spends the units and returns 0, or returns the seconds until some come back."""
        now = time.monotonic()
        while self._spent and self._spent[0][0] <= now:
            self._used -= self._spent.popleft()[1]
        if units > self.remaining:
            return self._spent[0][0] - now if self._spent else self._seconds
        self._spent.append((now + self._seconds, units))
        self._used += units
        return 0


class Bucket:
    """A token bucket that can run into debt."""

    def __init__(self, per_minute: float, burst: float) -> None:
        self._per_second = per_minute / 60
        self._burst = self._tokens = burst
        self._filled_at = time.monotonic()

    @property
    def remaining(self) -> int:
        return max(0, int(self._tokens))

    def take(self, units: int = 1) -> float:
        """Spends the units and returns 0, or returns the seconds until they are there."""
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * self._per_second)
        self._filled_at = now
        if self._tokens < units:
            return (units - self._tokens) / self._per_second
        self._tokens -= units
        return 0

    def fine(self, units: int) -> None:
        self._tokens -= units
