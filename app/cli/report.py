"""`stocksync report`."""

from dataclasses import replace
from datetime import datetime, tzinfo

import click

from app.cli.output import out, print_json, print_table
from app.cli.phrases import when
from app.db.engine import BULK_SECONDS, transaction
from app.local import servers
from app.settings.loading import load
from app.stock import configuration
from app.stock import report as reports
from app.stock.report import Section
from app.stock.topics import Topic

_TITLES = {
    Topic.REFUSED: "Listings that the marketplace refused",
    Topic.UNLISTED: "SKUs that a channel does not list",
    Topic.UNKNOWN_PARTS: "SKUs in kits, aliases and exceptions that no source has named",
    Topic.UNNAMED: "Offers in stock that the source has never named",
    Topic.AMBIGUOUS: "Ambiguous offers",
    Topic.DIFFERENCES: "Differences that read-back found in the last week",
    Topic.OBSERVED: "Differences in observed warehouses, by day",
    Topic.SKIPPED: "Rows of a source that were skipped",
    Topic.GUARDED: "Rows that a guard holds (stocksync approve)",
    Topic.HOLDS: "Holds (stocksync release)",
    Topic.ORDERS: "Orders that may hold their units for good (stocksync release --order)",
    Topic.REMOVED: "Still on sale in warehouses that have left the config",
}


@click.command()
@click.argument("topic", type=click.Choice([each.value for each in Topic]), required=False)
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def report(topic: str | None, as_json: bool) -> None:
    """List what is refused, unmatched, different or held: the first rows, or all of one topic."""
    settings = load()
    with servers.running():
        configuration.apply(settings)
        with transaction(BULK_SECONDS) as db:
            if topic is None:
                sections = reports.report(db)
            else:
                counted = reports.section(db, Topic(topic), first=0)
                sections = [replace(counted, rows=list(reports.all_rows(db, Topic(topic))))]
    if as_json:
        print_json([_plain(each) for each in sections])
    elif not any(section.count for section in sections):
        out.print("Nothing to report.")
    else:
        for section in sections:
            _print(section, settings.timezone, whole=topic is not None)


def _plain(section: Section) -> dict[str, object]:
    return {
        "topic": section.topic,
        "count": section.count,
        "groups": [{**group.key, "count": group.size} for group in section.groups],
        "rows": [row._asdict() for row in section.rows],
    }


def _print(section: Section, zone: tzinfo, *, whole: bool) -> None:
    out.print(f"{_TITLES[section.topic]}: {section.count:,}", style="bold")
    for group in section.groups if len(section.groups) > 1 else ():
        shared = ", ".join(f"{name} {_cell(value, zone)}" for name, value in group.key.items())
        out.print(f"  {group.size:,} with {shared}")
    headers = [name.replace("_", " ") for name in reports.columns(section.topic)]
    rows = ([_cell(value, zone) for value in row] for row in section.rows)
    if whole:
        # Laying out a table of any length would take minutes.
        for cells in (headers, *rows):
            click.echo("\t".join(cells))
        return
    print_table(headers, rows)
    if more := section.count - len(section.rows):
        out.print(f"... and {more:,} more: stocksync report {section.topic}")
    out.print()


def _cell(value: object, zone: tzinfo) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case datetime():
            return when(value, zone)
        case list():
            return ", ".join(value)
        case _:
            return str(value)
