import sys

import click

from app import trigger
from app.cli import following
from app.cli.output import out, print_table
from app.errors import Problem
from app.jobs.preview import Preview, preview
from app.local import servers
from app.local.service import is_running
from app.settings.loading import load
from app.stock import configuration


@click.command()
@click.option("--full", is_flag=True, help="Read afresh, and send every figure again.")
@click.option("--wait", is_flag=True, help="Follow it to the end; exit 1 if anything failed.")
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing.")
@click.option("--all", "everything", is_flag=True, help="With --dry-run: print every change.")
def sync(full: bool, wait: bool, dry_run: bool, everything: bool) -> None:
    """Have the running service sync now."""
    settings = load()
    configuration.check_tables(settings)
    with servers.running():
        if dry_run:
            result = preview(settings, full=full, most=None if everything else 50)
            print_preview(result)
            sys.exit(1 if result.problems or result.guarded else 0)
        _require_a_worker()
        follower = following.ask(settings, full=full)
        if not wait:
            out.print("A sync is on its way. To see how it went: stocksync status")
        elif not following.follow(settings, follower, _require_a_worker):
            sys.exit(1)


def _require_a_worker() -> None:
    # Under `run`, one that is not there is about to be.
    if not is_running() and not trigger.workers_answer():
        raise Problem(
            "No worker is running, so nothing would be sent. "
            "Start the service with: stocksync run (or sync once with: stocksync run --once)"
        )


def print_preview(result: Preview) -> None:
    if result.changes:
        print_table(
            ["channel", "warehouse", "SKU", "shows", "would be"],
            (
                [*row[:3], "?" if row.confirmed is None else row.confirmed, row.desired]
                for row in result.changes
            ),
        )
    total = sum(row.up + row.down + row.zero + row.unknown for row in result.warehouses)
    if total > len(result.changes):
        out.print(f"... and {total - len(result.changes):,} more (sync --dry-run --all).")
    for row in result.warehouses:
        out.print(
            f'Channel "{row.channel}", warehouse {row.id}{"" if row.live else " (observed)"}: '
            f"{row.matched:,} offers match; {row.up:,} would go up, {row.down:,} down, "
            f"{row.zero:,} to zero, and {row.unknown:,} would be set afresh.",
            soft_wrap=not out.is_terminal,
        )
        if row.fault:
            out.print(f"  But {row.fault}.", style="red")
    for channel, count in result.unlisted.items():
        if count:
            out.print(f'SKUs that channel "{channel}" does not list: {count:,}.')
    if result.skipped:
        out.print(f"Rows that would be skipped: {result.skipped:,}.", style="yellow")
    if result.guarded:
        out.print(f"Rows that a guard would hold: {result.guarded:,}.", style="red")
    for problem in result.problems:
        out.print(problem, style="red")
