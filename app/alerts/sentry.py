"""Sentry, where SENTRY_DSN is set. Only what is named here is sent, from a thread of its own."""

import logging
import os
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from math import ceil
from typing import Any

from app.errors import Problem
from app.redaction import protect, redact
from app.settings.environment import environment

log = logging.getLogger(__name__)

MONITOR = "stocksync-sync"
_FLUSH_SECONDS = 3


def report_error(error: BaseException, tags: Mapping[str, object]) -> None:
    if _is_on():
        from sentry_sdk import capture_exception

        capture_exception(error, tags=_given(tags))


def report_problem(message: str, tags: Mapping[str, object]) -> None:
    """Grouped by its tags, since its text holds counts and times."""
    if _is_on():
        from sentry_sdk import capture_message

        given = _given(tags)
        capture_message(message, "error", tags=given, fingerprint=list(given.values()))


def check_in(every: timedelta | None) -> None:
    """Syncing works. With `every`, Sentry is also told how often to expect this."""
    if _is_on():
        from sentry_sdk.crons import capture_checkin

        config: Any = None
        if every:
            minutes = ceil(every / timedelta(minutes=1))
            schedule = {"type": "interval", "value": minutes, "unit": "minute"}
            config = {"schedule": schedule, "checkin_margin": 2}
        capture_checkin(MONITOR, status="ok", monitor_config=config)


def flush() -> None:
    if _is_on():
        import sentry_sdk

        sentry_sdk.flush(_FLUSH_SECONDS)


def _given(tags: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in tags.items() if value}


def _redacted(part: Any) -> Any:
    match part:
        case str():
            return redact(part)
        case dict():
            return {key: _redacted(value) for key, value in part.items()}
        case list():
            return [_redacted(value) for value in part]
    return part


def _is_on() -> bool:
    try:
        dsn = environment("SENTRY_DSN")
    except Problem:
        return False
    return dsn is not None and _start(dsn, os.getpid())


@cache
def _start(dsn: str, _pid: int) -> bool:
    """Once in each process, since its thread does not survive a fork."""
    import sentry_sdk

    protect(dsn)
    try:
        sentry_sdk.init(
            dsn,
            default_integrations=False,
            auto_enabling_integrations=False,
            auto_session_tracking=False,
            send_client_reports=False,
            data_collection={"stack_frame_variables": False},
            before_send=lambda event, _hint: _redacted(event),
            release="stocksync",  # Or it would run git to find one.
        )
    except ValueError:
        log.error("Sentry is off: SENTRY_DSN is not like https://KEY@HOST/PROJECT.")
        return False
    return True
