"""Redis and PostgreSQL go away, loudly and silently."""

from tests.support import faults

_REDIS_DOWN = "Redis is down"
_DATABASE_DOWN = "The database is down"


def redis_connections_half_open(drill):
    """New connections work, so it may be over before anybody need be told."""
    drill.stage.redis_link.forget_connections()
    drill.strike()
    _see_no_dead_letter(drill)


def redis_silent(drill):
    with drill.during(faults.silenced(drill.stage.redis_link)):
        drill.hear(_REDIS_DOWN)
    _see_no_dead_letter(drill)


def redis_restarted_empty(drill):
    with drill.during(faults.stopped(drill.stage.servers.redis)):
        drill.hear(_REDIS_DOWN)


def postgres_restarted(drill):
    with drill.during(faults.stopped(drill.stage.servers.postgres)):
        drill.hear(_DATABASE_DOWN)


def postgres_frozen(drill):
    with drill.during(faults.frozen(drill.stage.servers.postgres)):
        drill.hear(_DATABASE_DOWN)


def _see_no_dead_letter(drill):
    """One cause is one message: the tasks that it struck have not failed."""
    drill.await_stock(*drill.accounts)
    letters = drill.stage.rows("SELECT * FROM dead_letters WHERE cause <> 'TimeLimitExceeded'")
    assert not letters, letters
