"""Celery's queues, schedule and delivery guarantees, derived from stocksync.toml."""

from kombu import Queue

from app.jobs import layout
from app.settings.home import redis_url
from app.settings.loading import current

_settings = current()
_timers = _settings.timers

# Queues. Every worker consumes all of them, so syncing goes on while any one is left.
task_queues = [Queue(name, routing_key=name) for name in layout.queues(_settings)]
task_default_queue = layout.CONTROL_QUEUE
task_routes = {
    "tasks.sync": {"queue": layout.SYNC_QUEUE},
    "tasks.orders": {"queue": layout.SYNC_QUEUE},
    "tasks.catalogue": {"queue": layout.READS_QUEUE},
    "tasks.read_back": {"queue": layout.READS_QUEUE},
}

# Schedule.
beat_schedule = layout.schedule(_settings)
beat_scheduler = "tasks.beat:Scheduler"
beat_max_loop_interval = 1

# A task is acknowledged when it has ended. One whose worker died goes to another.
task_acks_late = True
task_reject_on_worker_lost = True
worker_prefetch_multiplier = 1
worker_cancel_long_running_tasks_on_connection_loss = True

# Limits. A push ends with its lease; a sync of millions of rows takes minutes.
task_soft_time_limit = 900
task_time_limit = 920
task_annotations = {
    "tasks.push": {
        "rate_limit": layout.rate_limit(_settings),
        "soft_time_limit": _timers.lease.total_seconds() + 5,
        "time_limit": _timers.lease.total_seconds() + 10,
    },
    **{f"tasks.{name}": {"soft_time_limit": 45, "time_limit": 50} for name in ("finish", "canary")},
}
worker_concurrency = layout.concurrency(_settings)
worker_max_memory_per_child = _settings.workers.recycle_megabytes * 1024

# Redis. With its defaults, a half-open connection leaves a worker alive, idle and silent.
broker_url = result_backend = redis_url()
broker_transport_options = {
    "socket_timeout": 5,
    "socket_connect_timeout": 5,
    "socket_keepalive": True,
    "retry_on_timeout": True,
    "health_check_interval": 5,
    "visibility_timeout": _timers.visibility_timeout.total_seconds(),
    "unacked_restore_interval": 5,
    "unacked_restore_throttle": 1,
    "unacked_mutex_expire": 10,  # The default stalls recovery for 5 minutes if its holder dies.
}
broker_connection_retry_on_startup = True
broker_connection_max_retries = None
task_publish_retry = False  # With retries, publishing to a silent Redis blocks for 90 s.
redis_socket_timeout = redis_socket_connect_timeout = 5
redis_socket_keepalive = redis_retry_on_timeout = True
redis_backend_health_check_interval = 5
# With retries, a push that has done its work waits on a silent Redis until its time limit.
result_backend_transport_options = {"retry_policy": {"max_retries": 0}}

# The record of a run is in PostgreSQL. Redis gathers a chord's results apart from the tasks' own.
task_ignore_result = True
result_expires = 300
override_backends = dict.fromkeys(("redis", "rediss"), "tasks.results:Backend")

# For Flower.
worker_send_task_events = True
