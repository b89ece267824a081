"""YML, the XML feed of Yandex Market."""

from datetime import tzinfo
from typing import IO

from app.settings.sources import Columns
from app.sources.formats.collector import Collector
from app.sources.formats.headers import key
from app.sources.formats.markup import Element, elements
from app.sources.formats.offers import Offer, Stamp, fields_of, take_offers, written_at


def describe(file: IO[bytes], timezone: tzinfo) -> Stamp:
    return Stamp(written_at(file, "date", timezone), changes_only=False)


def read(file: IO[bytes], collector: Collector) -> int:
    options = collector.options
    collector.columns = {
        "sku": options.sku or "id",
        "quantity": options.quantity or "instock of outlets, else count",
    }
    offers = (_offer(element, options) for element in elements(file, ["offer"]))
    return take_offers(offers, collector)


def _offer(element: Element, options: Columns) -> Offer:
    fields = fields_of(element)
    sku = fields.get(key(options.sku or "id"))
    total = fields.get(key(options.quantity or "count"))
    outlets = [
        (outlet.get(key("warehouse_name")) or outlet.get("id", ""), outlet.get("instock"))
        for outlet in map(fields_of, () if options.quantity else element.iter("{*}outlet"))
    ]
    # Outlets with no figures are pick-up points.
    if outlets and (total is None or any(quantity for _, quantity in outlets)):
        return Offer(sku, outlets)
    return Offer(sku, [("", total)])
