"""Every kind of condition, and how insistently it is told. Each stands in docs/runbook.md."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from app.redaction import redact


class Telling(Enum):
    FOLLOWED = auto()  # When it opens, in reminders, and when it closes.
    ONCE = auto()  # When it opens, and when there is more of it.
    DIGEST = auto()  # Part of an ordinary day: only `status`, the page and the digest name it.


_FOLLOWED = """
    database_down redis_down check_failing config_broken
    no_worker worker_stalled beat_stalled watchdog_gone queue_long slow_task sync_overdue
    source_failing source_stale guard
    channel_refused channel_failing throttled key_expiring nothing_matches warehouse_fault
    items_refused items_stuck sell_out_waiting backlog_stuck
    held paused dead_letter alerts_undelivered
"""
_ONCE = """
    crash rows_skipped warehouse_removed ambiguous differences zeroed
    orders_open orders_unknown advice
"""

KINDS = {
    **dict.fromkeys(_FOLLOWED.split(), Telling.FOLLOWED),
    **dict.fromkeys(_ONCE.split(), Telling.ONCE),
    **dict.fromkeys(["unlisted", "unnamed"], Telling.DIGEST),
}


@dataclass(frozen=True)
class Condition:
    kind: str
    subject: str
    """The source, channel or other thing that it is about; empty for the service as a whole."""
    message: str
    """What failed and why, on its first line; then what that means, and the mend."""
    at_risk: bool = False
    """The shop may be selling what it does not have: sound, HTTP 503, and no dead-man ping."""
    spoils_sync: bool = False
    """`run --once` and `sync --wait` exit 1."""
    notice: bool = False
    """Worth knowing, but the service is healthy."""
    pending: bool = False
    """Too young to tell of: it may be a blip, or the service may only just have started."""
    folded: bool = False
    """It follows from another condition, which alone is shown."""
    news_at: datetime | None = None
    """When there was last more of it."""
    raised: bool = False
    """It comes of a task's failure, which Sentry has heard of already."""

    @property
    def level(self) -> str:
        return "risk" if self.at_risk else "notice" if self.notice else "problem"

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]


def lines(*parts: str | None) -> str:
    """A message, from those of its lines that there are."""
    return redact("\n".join(filter(None, parts)))
