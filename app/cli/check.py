"""`stocksync check`."""

import sys
from collections import Counter

import click

from app import logs
from app.checks.checkup import Checkup
from app.cli.findings import print_finding
from app.cli.output import busy, out
from app.settings.loading import load


@click.command()
def check() -> None:
    """Try every setting for real: servers, sources, keys, warehouses and alerts.

    It writes no stock, and sends a test message to each alert destination.
    """
    settings = load()
    logs.configure("ERROR")
    levels: Counter[str] = Counter()
    with busy("Checking") as doing:
        checkup = Checkup(settings, doing)
        for title, findings in checkup.sections():
            out.print(title, style="bold")
            for finding in findings:
                print_finding(finding)
                levels[finding.level] += 1
    out.print(f"\nErrors: {levels['error']}. Warnings: {levels['warning']}. No stock was written.")
    sys.exit(checkup.exit_code)
