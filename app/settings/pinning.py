"""A process keeps the servers that it started with, whatever happens to .env meanwhile."""

import os
from collections.abc import Callable
from functools import cache

_DECIDING = ("DATABASE_URL", "REDIS_URL", "STOCKSYNC_HOME", "STOCKSYNC_CONFIG")


def pinned(find_url: Callable[[], str]) -> str:
    """The URL as first found. Only the process's own environment can move it, as the demo does."""
    return _found(find_url, *map(os.environ.get, _DECIDING))


@cache
def _found(find_url: Callable[[], str], *_environment: str | None) -> str:
    return find_url()
