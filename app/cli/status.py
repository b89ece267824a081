"""`stocksync status`."""

import sys

import click

from app.alerts import mutes
from app.alerts.wording import _, speaking
from app.cli.output import out, print_json
from app.db.engine import transaction
from app.health import conditions, digest
from app.health.kinds import Condition
from app.local import servers
from app.settings.loading import current
from app.settings.model import Settings

_STYLES = {"risk": "red", "problem": "yellow", "notice": ""}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for a script.")
def status(as_json: bool) -> None:
    """Say whether all is well, and if not, what to do. Exit 1 when a problem is open."""
    settings = current()
    with servers.running(migrate=False):
        found = conditions.assess(settings, language="en" if as_json else settings.language)
        if as_json:
            print_json(conditions.summary(found))
        else:
            with speaking(settings.language):
                _print(settings, found)
    sys.exit(0 if conditions.healthy(found) else 1)


def _print(settings: Settings, found: list[Condition]) -> None:
    if any(each.at_risk for each in found):
        out.print(_("Stock is at risk."), style="bold red")
    elif not conditions.healthy(found):
        out.print(_("Something needs attention."), style="bold yellow")
    else:
        out.print(_("All is well."), style="bold green")
    for each in found:
        headline, *rest = each.message.splitlines()
        out.print(f"\n[{each.kind}] {headline}", style=_STYLES[each.level])
        for line in rest:
            out.print(f"  {line}")
    if all(each.kind != "database_down" for each in found):
        _print_the_day(settings)


def _print_the_day(settings: Settings) -> None:
    with transaction() as db:
        activity, muted = list(digest.activity(db, settings)), mutes.muted(db)
    out.print("\n" + _("stocksync: the last 24 hours"), style="bold")
    for line in activity:
        out.print(f"  {line}")
    for kind, until in muted.items():
        time = f"{until.astimezone(settings.timezone):%Y-%m-%d %H:%M}"
        out.print(_("Alerts of the kind {kind} are muted until {time}.", kind=kind, time=time))
