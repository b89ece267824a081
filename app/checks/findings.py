"""What the checks have in common."""

from collections.abc import Callable, Iterator
from datetime import timedelta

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
        raise Problem(f"{gate.reason} It is left alone for {rounded(gate.wait)}; check again then.")


def rounded(span: timedelta) -> str:
    seconds = span.total_seconds()
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
