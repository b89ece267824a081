"""Logs of one line a record, as `name=value` fields, with no secret in them."""

import json
import logging
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import TracebackType

from app.redaction import redact

_BARE = re.compile(r"[\w.:/@+-]+")
_fields: ContextVar[Mapping[str, object]] = ContextVar("fields")


def configure(level: int | str = logging.INFO) -> None:
    """Send every record, warning and uncaught error to standard error. Safe to repeat."""
    # Celery may have replaced `sys.stderr` with an object that writes to the log.
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # On a fault in a log call, logging would print the call's arguments as they are.
    logging.raiseExceptions = False
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda hook: _log_uncaught(hook.exc_type, hook.exc_value, None)


@contextmanager
def context(**fields: object) -> Iterator[None]:
    """Add these fields to each line that this thread logs within the block. None is left out."""
    given = {name: value for name, value in fields.items() if value is not None}
    token = _fields.set({**_fields.get({}), **given})
    try:
        yield
    finally:
        _fields.reset(token)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            **_fields.get({}),
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["trace"] = self.formatException(record.exc_info)
        # Redacted first: once escaped, a secret might no longer be recognised.
        return " ".join(f"{name}={_quoted(redact(str(value)))}" for name, value in fields.items())


def _quoted(text: str) -> str:
    return text if _BARE.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _log_uncaught(
    kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
) -> None:
    if not issubclass(kind, SystemExit):
        logging.critical("Uncaught %s", kind.__name__, exc_info=error)
