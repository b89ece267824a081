"""Tries PostgreSQL and Redis."""

from redis import RedisError

from app.channels.protocol import Finding
from app.checks.findings import Findings
from app.db.engine import transaction
from app.errors import Problem
from app.local import schema
from app.local.servers import Servers
from app.net.lock import redis
from app.settings.environment import environment
from app.settings.home import home

_OLDEST_REDIS = (7, 2)  # That redis-py supports.


def try_postgres() -> Findings:
    """Brings the schema up to date, as any command does."""
    schema.update(None if environment("DATABASE_URL") else Servers(home()).postgres)
    with transaction() as db:
        version = db.value("SHOW server_version").split()[0]
        encoding = db.value("SHOW server_encoding")
        read_only = db.value("SHOW transaction_read_only") == "on"
    if read_only:
        raise Problem("PostgreSQL takes no writes. Put the primary server in DATABASE_URL.")
    yield Finding("ok", f"PostgreSQL {version} answers ({_whose('DATABASE_URL')}).")
    if encoding != "UTF8":
        yield Finding(
            "error",
            f"The database's encoding is {encoding}, which cannot hold every SKU. "
            "Make one with ENCODING 'UTF8', and put it in DATABASE_URL.",
        )


def try_redis() -> Findings:
    try:
        info = redis().info()
        redis().set("stocksync:check", 1, ex=1)
    except RedisError as error:
        raise Problem(f"Cannot use Redis: {error}\nCheck that server and REDIS_URL.") from None
    version, policy = str(info["redis_version"]), info.get("maxmemory_policy", "noeviction")
    yield Finding("ok", f"Redis {version} answers ({_whose('REDIS_URL')}).")
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_REDIS:
        oldest = ".".join(map(str, _OLDEST_REDIS))
        yield Finding("warning", f"Its client library supports {oldest} and later. Upgrade Redis.")
    if policy != "noeviction":
        yield Finding(
            "error" if info.get("maxmemory") else "warning",
            f"Its maxmemory-policy is {policy}, so when full it drops tasks and locks. "
            "Set it to noeviction.",
        )


def _whose(variable: str) -> str:
    return f"from {variable}" if environment(variable) else "built in"
