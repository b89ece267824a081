"""The Celery tasks. A message names a source or a channel, and never carries a figure."""
