"""Matches the sources' SKUs to the channels' offers as a sync would, and rolls that back."""

from collections.abc import Mapping, Sequence

from app.channels.protocol import Finding
from app.checks.findings import Doing, Findings
from app.db import jobs
from app.db.engine import Transaction, transaction
from app.db.jobs import Job
from app.errors import Problem
from app.jobs.preview import rehearsal, work_here
from app.jobs.progress import Follower
from app.settings.model import Settings
from app.sources.formats.wording import listed, quoted
from app.sources.read import Read
from app.stock import matching, names, report
from app.stock.topics import Topic

_SHOWN = 5
_SEARCHED = 1000
"""This many unlisted SKUs are looked for under another spelling."""


def read_offers(settings: Settings, name: str, doing: Doing) -> None:
    """Runs the service's own job, so that the two never read the catalogue side by side."""
    job, follower = Job("catalogue", name), Follower(settings)
    with transaction() as db:
        jobs.request(db, job)
    while job in follower.look().reading:
        with transaction() as db:
            so_far = db.value(
                "SELECT sum(cardinality(offers)) FROM catalogue_pages WHERE channel = :name",
                name=name,
            )
        doing(f'Reading the offers of "{name}"' + (f": {so_far:,} so far" if so_far else ""))
        work_here(settings, job)
    with transaction() as db:
        if error := jobs.get(db, job).error:
            raise Problem(f"Its offers cannot be read: {error}")


def match(settings: Settings, reads: Mapping[str, Read], channels: Sequence[str]) -> list[Finding]:
    """`channels` have had their offers read, and each of their sources is among `reads`."""
    with rehearsal(settings, reads) as db:
        findings = list(_shelves(db, list(reads)))
        for name in channels:
            findings += _offers(db, name)
        if reads.keys() == settings.sources.keys():
            findings += _recipes(db)
        return findings


def _shelves(db: Transaction, sources: list[str]) -> Findings:
    for channel, id, fault in db.all(
        """
        SELECT channel, id, fault FROM warehouses
        WHERE fault IS NOT NULL AND removed_at IS NULL AND source = ANY(CAST(:sources AS text[]))
        ORDER BY channel, id
        """,
        sources=sources,
    ):
        yield Finding("error", f'Channel "{channel}", warehouse {id}: {fault}.')


def _offers(db: Transaction, channel: str) -> Findings:
    this = {"channel": channel}
    unlisted = matching.count(db, channel)
    matched = db.value("SELECT listed_skus FROM channels WHERE name = :channel", **this)
    skus = db.column(
        f"SELECT DISTINCT sku {matching.UNLISTED} ORDER BY sku LIMIT {_SEARCHED}", **this
    )
    if matched:
        rest = f" It does not list {_some(skus, unlisted)}." if unlisted else ""
        total = matched + unlisted
        yield Finding("ok", f'Channel "{channel}": {matched:,} of {total:,} SKUs match.{rest}')
    else:
        offers = db.column(
            f"""
            SELECT coalesce(names[1], offer) FROM offers
            WHERE channel = :channel AND listed ORDER BY offer LIMIT {_SHOWN}
            """,
            **this,
        )
        yield Finding(
            "error",
            f'Channel "{channel}": no SKU matches, so nothing would be synced. The source has '
            f"{_some(skus, unlisted)}; its offers are named like: {listed(offers)}. "
            "Name the column that holds those in the source's sku.",
        )
    near = [(sku, offers) for sku, offers in names.near_offers(db, skus, channel).items() if offers]
    if near:
        yield _with_examples(
            f'Channel "{channel}": offers that differ from a SKU only in letter case, look-alike '
            f"letters or leading zeros: {len(near):,}. Rename them, or pair them under [aliases].",
            [f"SKU {quoted(sku)}, offer {listed(offers)}" for sku, offers in near],
        )
    if ambiguous := db.all(
        "SELECT offer, ambiguity FROM offers WHERE channel = :channel AND ambiguity IS NOT NULL",
        **this,
    ):
        yield _with_examples(
            f'Channel "{channel}": offers left alone as ambiguous: {len(ambiguous):,}.',
            [f"offer {offer}: {why}" for offer, why in ambiguous],
        )


def _recipes(db: Transaction) -> Findings:
    if (unknown := report.section(db, Topic.UNKNOWN_PARTS)).count:
        yield _with_examples(
            f"SKUs in kits and aliases that no source has: {unknown.count:,}.",
            [
                f"{quoted(row.name)}, for {quoted(row.offer)}"
                + (f" (did you mean {listed(row.near_misses)}?)" if row.near_misses else "")
                for row in unknown.rows
            ],
        )


def _with_examples(warning: str, examples: list[str]) -> Finding:
    return Finding("warning", "\n".join([warning, *examples[:_SHOWN]]))


def _some(skus: list[str], count: int) -> str:
    return listed(skus[:_SHOWN]) + (f" and {count - _SHOWN:,} more" if count > _SHOWN else "")
