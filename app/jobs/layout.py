"""The queues, schedule and worker size that follow from the settings."""

from datetime import timedelta
from math import ceil
from typing import Any

from app.settings.model import Settings

CONTROL_QUEUE = "control"
SYNC_QUEUE = "sync"
READS_QUEUE = "reads"
DISPATCH_EVERY = timedelta(seconds=1)

_WORKERS = 2
_FEWEST_CHILDREN, _MOST_CHILDREN = 3, 8


def push_queue(channel: str) -> str:
    return f"push.{channel}"


def worker_queue(worker: str) -> str:
    """A worker's own queue, by which it proves that it consumes."""
    return f"worker.{worker}"


def queues(settings: Settings) -> list[str]:
    return [CONTROL_QUEUE, SYNC_QUEUE, READS_QUEUE, *map(push_queue, settings.channels)]


def schedule(settings: Settings) -> dict[str, dict[str, Any]]:
    entries: list[tuple[str, list[str], timedelta]] = [
        *(("sync", [name], settings.interval_of(name)) for name in settings.sources),
        *(
            ("orders", [name], settings.sync.interval)
            for name, channel in settings.channels.items()
            if channel.orders
        ),
        ("dispatch", [], DISPATCH_EVERY),
        ("probe", [], settings.timers.probe),
    ]
    return {
        " ".join([task, *args]): {"task": f"tasks.{task}", "args": args, "schedule": every}
        for task, args, every in entries
    }


def concurrency(settings: Settings) -> int:
    """The children that a worker keeps. It adds more while calls are slow."""
    slots = len(settings.channels) + len(settings.sources) + 2
    needed = min(max(ceil(slots / _WORKERS), _FEWEST_CHILDREN), _MOST_CHILDREN)
    return settings.workers.concurrency or needed


def rate_limit(settings: Settings) -> str:
    """Celery's limit is per worker and task name, so it is the ceiling and gates are the pace.

    It is twice the channels' limits: a subtask that Celery held back would clog its worker.
    """
    return f"{2 * sum(config.requests_per_minute for config in settings.channels.values()):.3f}/m"
