"""The one place where facts become conditions: for alerts, `status`, the page and the metrics."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import psycopg2
from psycopg2.errors import UndefinedTable
from redis import RedisError

from app.alerts.retelling import retold
from app.alerts.wording import _, speaking
from app.db.engine import DatabaseDown, transaction
from app.errors import Problem
from app.health import queues
from app.health.checks import channels, delays, letters, listings, notices, programs, sources
from app.health.facts import Facts
from app.health.kinds import Condition, lines
from app.redaction import redact
from app.settings.loading import current_fault
from app.settings.model import Settings

PATIENCE_SECONDS = 5
# Each check is shown what the earlier ones found, so a cause stands before its effects.
_CHECKS = (programs, sources, channels, listings, notices, delays, letters)


def assess(settings: Settings, *, language: str = "en") -> list[Condition]:
    """What is wrong or worth knowing now, the gravest first.

    It writes nothing, and an unreachable server is a condition like any other.
    """
    with speaking(language):
        survey = Survey(settings)
        try:
            with survey.reading():
                pass
        except DatabaseDown as error:
            survey.found.insert(0, database_down(error))
    return shown(survey.found)


def healthy(conditions: list[Condition]) -> bool:
    return all(each.notice for each in conditions)


def syncing_works(facts: Facts, found: list[Condition]) -> bool:
    """Work is being done, the latest reads have succeeded, and no stock is at risk."""
    scheduled = [job for job in facts.jobs if job.interval]
    succeed = bool(scheduled) and all(job.succeeded_at and not job.error for job in scheduled)
    return succeed and not facts.halted and not any(each.at_risk for each in found)


def summary(conditions: list[Condition]) -> dict[str, object]:
    """As `status --json` gives it."""

    def listed(notices: bool) -> list[dict[str, object]]:
        fields = ("kind", "subject", "message", "at_risk")
        return [{f: getattr(c, f) for f in fields} for c in conditions if c.notice == notices]

    return {
        "healthy": healthy(conditions),
        "at_risk": any(each.at_risk for each in conditions),
        "problems": listed(False),
        "notices": listed(True),
    }


def shown(conditions: list[Condition]) -> list[Condition]:
    causes = (each for each in conditions if not each.folded)
    return sorted(causes, key=lambda each: (not each.at_risk, each.notice))


class Survey:
    """`assess` in its two steps, for those who act on the facts too. `found` holds folded ones."""

    def __init__(self, settings: Settings) -> None:
        self.found: list[Condition] = []
        self.settings = settings
        self.queues: dict[str, queues.Queue] | None = None
        try:
            self.queues = queues.measure(settings)
        except (RedisError, Problem) as error:
            self.found.append(_redis_down(error))
        if fault := current_fault():
            self.found.append(_config_broken(fault))

    @contextmanager
    def reading(self) -> Iterator[Facts]:
        """Judges the facts, then keeps them open for the block. Raises `DatabaseDown`."""
        with database_errors(), transaction(PATIENCE_SECONDS, commit=False) as db:
            # Of one moment, or an effect could be seen without its cause.
            db.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            facts = Facts(db, self.settings, self.queues)
            for module in _CHECKS:
                self.found += list(module.check(facts, self.found))
            yield facts

    def defer(self, kind: str) -> None:
        self.found = [replace(e, pending=True) if e.kind == kind else e for e in self.found]


@contextmanager
def database_errors() -> Iterator[None]:
    """A database that has no address or no tables, or takes no writes, is as good as down."""
    try:
        yield
    except UndefinedTable:
        raise DatabaseDown(
            "it has no tables yet. Start with stocksync run, or run stocksync migrate"
        ) from None
    except psycopg2.ProgrammingError:
        raise
    except psycopg2.Error as error:
        raise DatabaseDown(redact(f"PostgreSQL cannot be used: {error}")) from None
    except Problem as error:
        raise DatabaseDown(str(error)) from None


def database_down(error: Exception) -> Condition:
    message = lines(
        _("The database is down: {error}", error=retold(str(error))),
        _("No stock is being synced. Work resumes by itself when it is back."),
        _("Check PostgreSQL and the free disk space, then run: stocksync status"),
    )
    return Condition("database_down", "", message, at_risk=True)


def _redis_down(error: Exception) -> Condition:
    message = lines(
        _("Redis is down: {error}", error=retold(redact(str(error)))),
        _("No stock is being synced. Work resumes by itself when it is back."),
        _("Check Redis, then run: stocksync status"),
    )
    return Condition("redis_down", "", message, at_risk=True)


def _config_broken(fault: str) -> Condition:
    message = lines(
        _("The last edit of the config cannot be used: {error}", error=retold(fault, 800)),
        _("Syncing goes on with the settings from before it."),
        _("Mend the file, then run: stocksync check"),
    )
    return Condition("config_broken", "", message)
