"""What waits in Redis, read without Celery."""

import json
import zlib
from collections import Counter
from typing import Any, NamedTuple

from app.jobs import layout
from app.net.lock import redis
from app.settings.model import Settings

# Kombu keeps a list for each priority, and a hash of the messages that workers hold.
_PRIORITIES = ("", "\x06\x163", "\x06\x166", "\x06\x169")
_UNACKED = "unacked"


class Queue(NamedTuple):
    length: int
    """With the messages that workers hold."""
    head: int | None
    """A checksum of the next message. Messages bear no time, so age is how long this stays."""


def measure(settings: Settings) -> dict[str, Queue]:
    """One round trip. Raises `RedisError`."""
    names = layout.queues(settings)
    with redis().pipeline(transaction=False) as batch:
        for name in names:
            for priority in _PRIORITIES:
                batch.llen(name + priority)
                batch.lindex(name + priority, -1)
        batch.hvals(_UNACKED)
        *answers, unacked = batch.execute()
    held = Counter(json.loads(entry)[2] for entry in unacked)
    size = 2 * len(_PRIORITIES)
    return {
        name: _queue(answers[at * size : (at + 1) * size], held[name])
        for at, name in enumerate(names)
    }


def _queue(answers: list[Any], held: int) -> Queue:
    heads = [message for message in answers[1::2] if message]
    return Queue(sum(answers[::2]) + held, zlib.crc32(heads[-1]) if heads else None)
