"""`[timers]`: the waits that the delivery guarantees rest on."""

from typing import Self

from pydantic import model_validator

from app.settings.values import Interval, Section, span


class Timers(Section):
    connect: Interval = span("5s")
    """Longest wait for a connection to an outside service."""
    silence: Interval = span("15s")
    """Longest silence within a call."""
    call: Interval = span("30s")
    """Longest whole call."""
    lease: Interval = span("40s")
    """How long a claimed batch belongs to its subtask. Longer than `call`."""
    visibility_timeout: Interval = span("60s")
    """When a task held by a dead worker is handed to another. Longer than `lease`."""
    lock: Interval = span("15s")
    """How long the lock of a sync outlives its holder."""
    retry: Interval = span("1s")
    """Wait after a first failure; it doubles after the second."""
    gate_closed: Interval = span("30s")
    """How long three failures in a row close a gate. It doubles, up to six times this."""
    account_recheck: Interval = span("5m")
    """How often a refused key or warehouse is tried again."""
    resend: Interval = span("5m")
    """When the listings of a request that got no answer are sent once more."""
    parked_recheck: Interval = span("1h")
    """When a refused listing is first tried again. It doubles, up to a day."""
    probe: Interval = span("10s")
    """How often overdue work is swept and health is judged."""

    @model_validator(mode="after")
    def _nested(self) -> Self:
        if not self.call < self.lease < self.visibility_timeout:
            raise ValueError("call must be shorter than lease, and lease than visibility_timeout")
        return self
