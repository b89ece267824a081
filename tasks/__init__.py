"""The Celery tasks. A message names a source or a channel, and never carries a figure."""

from tasks import lifecycle, poll, probe, push, reports, signals, sync

__all__ = ["lifecycle", "poll", "probe", "push", "reports", "signals", "sync"]
