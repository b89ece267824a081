"""The application that `celery -A app` finds."""

from celery import Celery

celery = Celery("stocksync", include=["tasks"])
celery.config_from_object("celeryconfig")
