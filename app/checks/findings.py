"""What the checks have in common."""

from collections.abc import Callable, Iterator
from datetime import timedelta

from app.alerts.wording import spelled
from app.channels.protocol import Finding
from app.db.engine import transaction
from app.errors import Problem

Findings = Iterator[Finding]

Doing = Callable[[str], None]
"""Is told what a check is busy with."""


def require_no_429(owners: list[str]) -> None:
    """A call made before the wait is over could get the address blocked."""
    with transaction() as db:
        gate = db.first(
            """
            SELECT reason, blocked_until - now() AS wait FROM gates
            WHERE owner = ANY(:owners) AND cause = 'throttled' AND blocked_until > now()
            ORDER BY blocked_until DESC
            """,
            owners=owners,
        )
    if gate:
        wait = spelled(max(gate.wait, timedelta(seconds=1)))
        raise Problem(f"{gate.reason} It is left alone for {wait}; check again then.")
