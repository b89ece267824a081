"""The Redis lock that keeps a job single."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache

from redis import Redis, RedisError
from redis.lock import Lock

from app.settings.home import redis_url
from app.settings.pinning import pinned


def redis() -> Redis:
    return _client_for(pinned(redis_url))


@cache
def _client_for(url: str) -> Redis:
    client: Redis = Redis.from_url(
        url, socket_timeout=5, socket_connect_timeout=5, health_check_interval=5
    )
    return client


@contextmanager
def singleton(name: str, expiry: timedelta) -> Iterator[bool]:
    """Yields whether the lock was free. It is renewed while the block runs.

    A holder can lose it unawares, to a flush or a freeze, so what it stores must be fenced too.
    """
    lock = redis().lock(f"stocksync:lock:{name}", expiry.total_seconds(), thread_local=False)
    if not lock.acquire(blocking=False):
        yield False
        return
    done = threading.Event()
    threading.Thread(target=_renew, args=(lock, expiry / 3, done), daemon=True).start()
    try:
        yield True
    finally:
        done.set()
        with suppress(RedisError):
            lock.release()


def _renew(lock: Lock, every: timedelta, done: threading.Event) -> None:
    while not done.wait(every.total_seconds()):
        with suppress(RedisError):
            lock.reacquire()
