"""Asks for a sync, shows it going, and says how it ended. For `run --once` and `sync --wait`."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from app import trigger
from app.cli.output import err, out
from app.db.engine import transaction
from app.health import conditions
from app.jobs.progress import Follower, Progress
from app.settings.model import Settings

_READING = {
    "sync": "source {}",
    "orders": "orders of {}",
    "catalogue": "offers of {}",
    "read_back": "figures of {}",
}
_LINE_EVERY_SECONDS = 10
_HALTS = ("redis_down", "no_worker", "worker_stalled", "beat_stalled")
_MOST_HALTED_LOOKS = 4  # Long enough for a watchdog to mend it.


def ask(settings: Settings, *, full: bool = False) -> Follower:
    follower = Follower(settings)
    trigger.sync_now(settings, full=full)
    return follower


def follow(settings: Settings, follower: Follower, check_alive: Callable[[], None]) -> bool:
    """Returns whether nothing was refused, guarded or failed."""
    halted_looks = 0
    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    with Bar(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        line = bar.add_task("", total=None)
        next_line_at = time.monotonic() + _LINE_EVERY_SECONDS
        while True:
            started_at = time.monotonic()
            if (progress := follower.look()).done:
                break
            # Counting a large backlog must not take the time that sending it needs.
            time.sleep(min(max(20 * (time.monotonic() - started_at), 0.1), 2))
            total = progress.confirmed + progress.waiting or None
            bar.update(line, description=_say(progress), completed=progress.confirmed, total=total)
            if time.monotonic() > next_line_at:
                next_line_at = time.monotonic() + _LINE_EVERY_SECONDS
                check_alive()
                halted_looks = halted_looks + 1 if _is_halted(settings) else 0
                if halted_looks == _MOST_HALTED_LOOKS:
                    break
                if not err.is_terminal:
                    err.print(_say(progress))
    _print_summary(settings, follower.since)
    problems = [
        each
        for each in conditions.assess(settings)
        if each.spoils_sync or (not progress.done and each.kind in _HALTS)
    ]
    for problem in problems:
        out.print(problem.message, style="red")
    return progress.done and not problems


def _is_halted(settings: Settings) -> bool:
    return any(each.kind in _HALTS and each.at_risk for each in conditions.assess(settings))


def _say(progress: Progress) -> str:
    if not progress.waiting:
        reads = (_READING[job.kind].format(job.name) for job in progress.reading)
        return f"Reading {', '.join(reads)}"
    left = timedelta(seconds=round(progress.time_left.total_seconds()))
    when = f"about {left} left" if left > timedelta(seconds=1) else "until a cooldown or retry"
    return f"{progress.confirmed:,} confirmed, {progress.waiting:,} waiting, {when}"


def _print_summary(settings: Settings, since: datetime) -> None:
    with transaction() as db:
        sources = db.all(
            """
            SELECT name, rows, skipped_count, skipped, (
                SELECT coalesce(sum(changed), 0) FROM runs
                WHERE kind = 'sync' AND name = sources.name AND started_at >= :since
            ) AS changed
            FROM sources JOIN jobs USING (name)
            WHERE kind = 'sync' AND succeeded_at >= :since ORDER BY name
            """,
            since=since,
        )
        channels = db.all(
            """
            SELECT name, unlisted_skus, count(id) AS requests, coalesce(sum(accepted), 0) AS taken
            FROM channels LEFT JOIN writes ON channel = name AND at >= :since
            WHERE name IN :names GROUP BY name ORDER BY name
            """,
            since=since,
            names=tuple(settings.channels),
        )
    for source in sources:
        out.print(
            f'Source "{source.name}": {source.rows:,} rows, {source.changed:,} changed, '
            f"{source.skipped_count:,} skipped."
        )
        for place, sku, reason in source.skipped:
            out.print(f"  skipped {place}{f' ({sku})' if sku else ''}: {reason}", style="yellow")
    for channel in channels:
        out.print(
            f'Channel "{channel.name}": {channel.taken:,} figures confirmed, '
            f"{channel.requests:,} write requests."
        )
        if channel.unlisted_skus:
            out.print(f"  SKUs that it does not list: {channel.unlisted_skus:,} (stocksync report)")
