"""The application that `celery -A app` finds."""

from celery import Celery

_TASKS = ("sync", "push", "poll", "probe", "signals", "reports", "lifecycle", "pool", "events")

celery = Celery("stocksync", include=[f"tasks.{module}" for module in _TASKS])
celery.config_from_object("celeryconfig")
