"""The ways a whole call to an outside service fails. A gate decides what follows each."""

from app.errors import Problem
from app.redaction import redact


class Failure(Problem):
    """`cost` is how many requests of the service's allowance the failed call used up."""

    def __init__(self, reason: str, *, cost: int = 1) -> None:
        super().__init__(redact(reason))
        self.cost = cost


class TryAgain(Failure):
    """The network, a deadline or a 5xx. Unless `maybe_applied` is off, it may yet take effect."""

    def __init__(self, reason: str, *, maybe_applied: bool = True, cost: int = 1) -> None:
        super().__init__(reason, cost=cost)
        self.maybe_applied = maybe_applied


class SlowDown(Failure):
    """A 429 or its like. `wait_seconds` is what the service asked for, or 0."""

    def __init__(self, reason: str, *, wait_seconds: float = 0, cost: int = 1) -> None:
        super().__init__(reason, cost=cost)
        self.wait_seconds = wait_seconds


class AccountRefused(Failure):
    """A bad key, a missing right or a wrong address: nothing helps until a person acts."""
