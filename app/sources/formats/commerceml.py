"""CommerceML, as 1C writes it for a site: offers.xml and rests.xml."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo
from typing import IO

from app.settings.sources import Columns
from app.sources.formats import limits
from app.sources.formats.collector import Collector
from app.sources.formats.headers import key
from app.sources.formats.markup import Element, elements, name_of, text_of
from app.sources.formats.offers import Offer, Stamp, fields_of, take_offers, written_at
from app.sources.formats.wording import setting
from app.sources.read import Unreadable

_PACKAGE = "ПакетПредложений"
_CHANGES_PACKAGE = "ИзмененияПакетаПредложений"
_CHANGES_FLAG = "СодержитТолькоИзменения"
_IN_ENGLISH = {"id": "ид", "barcode": "штрихкод"}


def describe(file: IO[bytes], timezone: tzinfo) -> Stamp:
    changes_only = False
    for element in elements(file, [_CHANGES_FLAG], [_PACKAGE, _CHANGES_PACKAGE, "Предложения"]):
        if name_of(element) == "Предложения":
            break
        changes_only = changes_only or _says_changes_only(element)
    return Stamp(written_at(file, "ДатаФормирования", timezone), changes_only)


def read(file: IO[bytes], collector: Collector) -> int:
    options = collector.options
    names = _survey(file, collector)
    collector.columns = {
        "sku": options.sku or "Артикул, else Ид",
        "quantity": options.quantity or "Количество",
    }
    collector.shared_sku_mend = f"; tell them apart with {setting('sku', 'Ид')}, or by Штрихкод"
    offers = (_offer(element, names, options) for element in elements(file, ["Предложение"]))
    return take_offers(offers, collector)


def _survey(file: IO[bytes], collector: Collector) -> dict[str, str]:
    """The warehouses' names by Ид. They, and the mark of changes, may come after the offers."""
    names: dict[str, str] = {}
    has_package = False
    for element in elements(file, ["Склады", _CHANGES_FLAG], [_PACKAGE, _CHANGES_PACKAGE]):
        has_package = has_package or name_of(element) in (_PACKAGE, _CHANGES_PACKAGE)
        if name_of(element) != "Склады":
            collector.changes_only = collector.changes_only or _says_changes_only(element)
            continue
        for fields in map(fields_of, element.iter("{*}Склад")):
            if "ид" in fields and "наименование" in fields:
                names[fields["ид"]] = fields["наименование"]
        limits.check_count(len(names), limits.WAREHOUSES, "warehouses")
    if not has_package:
        raise Unreadable(
            f"There are no rows of stock: this CommerceML file has no {_PACKAGE}. "
            "1C writes stock to offers.xml or rests.xml."
        )
    return names


def _says_changes_only(element: Element) -> bool:
    if name_of(element) == _CHANGES_FLAG:
        parent = element.getparent()
        # A catalogue in the same file has a mark of its own.
        said = text_of(element) if parent is not None and name_of(parent) == _PACKAGE else ""
    else:
        said = element.get(_CHANGES_FLAG, "")
    return name_of(element) == _CHANGES_PACKAGE or said.strip().lower() in ("true", "1", "истина")


def _offer(element: Element, names: Mapping[str, str], options: Columns) -> Offer:
    fields = fields_of(element)
    if options.sku:
        wanted = key(options.sku)
        sku = fields.get(_IN_ENGLISH.get(wanted, wanted))
    else:
        sku = fields.get("артикул") or fields.get("ид")
    if options.quantity:
        return Offer(sku, [("", fields.get(key(options.quantity)))])
    # A file may give the same figures in both forms, and they must not be added up.
    rests = list(_rests(element, names))
    for figures in ([rest for rest in rests if rest[0]], list(_stores(element, names)), rests):
        if any(quantity for _, quantity in figures):
            return Offer(sku, figures)
    if "количество" in fields:
        return Offer(sku, [("", fields["количество"])])
    return Offer(sku, rests or list(_stores(element, names)) or [("", None)])


def _rests(offer: Element, names: Mapping[str, str]) -> Iterator[tuple[str, str | None]]:
    for rest in offer.iter("{*}Остаток"):
        own = fields_of(rest)
        for fields in [own | fields_of(store) for store in rest.iter("{*}Склад")] or [own]:
            yield _figure(fields, names)


def _stores(offer: Element, names: Mapping[str, str]) -> Iterator[tuple[str, str | None]]:
    for holder in offer.iterchildren("{*}Склад", "{*}Склады"):
        for store in list(holder.iterchildren("{*}Склад")) or [holder]:
            if fields := fields_of(store):
                yield _figure(fields, names)


def _figure(fields: Mapping[str, str], names: Mapping[str, str]) -> tuple[str, str | None]:
    identifier = fields.get("идсклада") or fields.get("ид") or fields.get("склад", "")
    warehouse = names.get(identifier) or fields.get("наименование") or identifier
    return warehouse, fields.get("количествонаскладе") or fields.get("количество")
