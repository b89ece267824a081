"""What CommerceML and YML share: offers with fields, and a time of writing."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import IO, NamedTuple

from app.sources.formats.collector import Collector, batched
from app.sources.formats.headers import key
from app.sources.formats.markup import Element, name_of, root_of, text_of

_YEARS = range(2000, 3000)


class Stamp(NamedTuple):
    written_at: datetime | None
    changes_only: bool


class Offer(NamedTuple):
    sku: str | None
    figures: Sequence[tuple[str, str | None]]
    """Each warehouse, or "" for the total, with its quantity as written."""


def fields_of(element: Element) -> dict[str, str]:
    """Its attributes and children that are not blank, by the `key` of their names."""
    fields = {key(name_of(child)): text_of(child).strip() for child in reversed(element)}
    fields.update((key(name), value.strip()) for name, value in element.items())
    return {name: value for name, value in fields.items() if value}


def take_offers(offers: Iterable[Offer], collector: Collector) -> int:
    count = 0
    for batch in batched(offers):
        rows = [
            (number, warehouse, offer.sku, quantity)
            for number, offer in enumerate(batch, count + 1)
            for warehouse, quantity in offer.figures
        ]
        collector.take("offer", *zip(*rows, strict=True))
        collector.claim([offer.sku for offer in batch])
        count += len(batch)
    return count


def written_at(file: IO[bytes], attribute: str, timezone: tzinfo) -> datetime | None:
    """The time in an attribute of the root, if it is a real one."""
    text = root_of(file).get(attribute, "").strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if moment.year not in _YEARS:  # 1C writes an unset date as the year 1.
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=timezone)
    if len(text) > len("2000-01-01"):
        return moment
    # Midnight would make a day's exports equally old, so the file's own time gives the hour.
    saved = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, timezone)
    return min(max(moment, saved), moment + timedelta(days=1))
