"""Asks for work, by task name. However often it is asked for, at most one message waits."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from kombu.exceptions import OperationalError
from redis import RedisError

from app.celery import celery
from app.db import jobs
from app.db.engine import transaction
from app.db.jobs import Job
from app.errors import Problem
from app.jobs.progress import jobs_of_a_sync
from app.net import gates
from app.net.lock import redis
from app.redaction import redact
from app.settings.model import Settings
from app.stock import configuration

_PUBLISHING_MILLISECONDS = 2000


class BrokerDown(Problem):
    """Redis cannot be reached."""


def request(wanted: Iterable[Job], *, thorough: bool = False) -> None:
    """Have each job run soon. It is on record first, so it outlives a lost message."""
    wanted = list(wanted)
    with transaction() as db:
        for job in wanted:
            jobs.request(db, job, thorough=thorough)
    with suppress(BrokerDown):
        for job in wanted:
            send(job.task, job.name, tick=False)


def sync_now(settings: Settings, *, full: bool = False) -> None:
    """A person's sync, which also tests closed gates at once."""
    configuration.apply(settings)
    with transaction() as db:
        gates.reopen(db)
    request(jobs_of_a_sync(settings), thorough=full)


def send(task: str, *args: str, queue: str | None = None, **kwargs: object) -> bool:
    """Returns False if the same task already waits. Raises `BrokerDown`.

    The queue itself is asked, since a flag beside it could outlive or predecease the message.
    """
    queue = queue or celery.amqp.router.route({}, task)["queue"].name
    mark = f"{'/'.join([task, *args])}#"
    written = json.dumps(mark)[:-1].encode()
    with broker_errors():
        client, publishing = redis(), f"stocksync:publishing:{queue}:{mark}"
        if not client.set(publishing, 1, nx=True, px=_PUBLISHING_MILLISECONDS):
            return False
        try:
            if any(written in message for message in client.lrange(queue, 0, -1)):
                return False
            celery.send_task(
                task, args, kwargs, queue=queue, ignore_result=True, headers={"once": mark}
            )
        finally:
            client.delete(publishing)
    return True


def workers_answer() -> bool:
    """Whether any worker process is there. That it also consumes is for `health` to say."""
    with broker_errors():
        return bool(celery.control.ping(timeout=1.5, limit=1))


@contextmanager
def broker_errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, OperationalError) as error:
        raise BrokerDown(redact(f"Redis cannot be used: {error}")) from None
