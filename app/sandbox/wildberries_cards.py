"""Wildberries cards: an article with one size or several, each size a SKU of its own."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from app.sandbox.catalogue import Catalogue

_EDITED_AT = "2026-01-01T00:00:00Z"


class _Cursor(Struct):
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    nmID: int = 0
    updatedAt: str | None = None
    trashedAt: str | None = None


class _Filter(Struct):
    withPhoto: int = 0


class _Settings(Struct):
    cursor: _Cursor = field(default_factory=_Cursor)
    filter: _Filter = field(default_factory=_Filter)


class CardQuery(Struct):
    settings: _Settings


class Cards:
    """A SKU is the article of a one-size card, or "article/size". Its number is the chrtId."""

    def __init__(self, skus: Catalogue) -> None:
        self.articles = Catalogue()
        self._skus = skus
        self._sizes: dict[str, Mapping[str, str]] = {}
        self._article_of: dict[str, str] = {}

    def article(self, sku: str) -> str:
        return self._article_of.get(sku, sku)

    def add(self, skus: Iterable[str]) -> None:
        skus = list(skus)
        self._skus.add(skus)
        self.articles.add(map(self.article, skus))

    def add_sized(self, article: str, barcodes: Mapping[str, str]) -> list[str]:
        skus = [f"{article}/{size}" for size in barcodes]
        self._sizes[article] = dict(barcodes)
        self._article_of |= dict.fromkeys(skus, article)
        self.add(skus)
        return skus

    def remove(self, sku: str) -> None:
        self._skus.remove(sku)
        if not self._describe_sizes(self.article(sku)):
            self.articles.remove(self.article(sku))

    def page(self, query: CardQuery, *, trash: bool) -> dict[str, Any]:
        cursor, stamp = query.settings.cursor, "trashedAt" if trash else "updatedAt"
        after = cursor.nmID if getattr(cursor, stamp) else 0
        articles = self.articles.page(after, cursor.limit, archived=trash)
        if not trash and query.settings.filter.withPhoto != -1:
            articles = []  # So that a caller who leaves the default filter on finds out.
        cards = [
            {
                "nmID": self.articles.number(article),
                "vendorCode": article,
                "sizes": self._describe_sizes(article),
                stamp: _EDITED_AT,
            }
            for article in articles
        ]
        last = {stamp: _EDITED_AT, "nmID": cards[-1]["nmID"]} if cards else {"nmID": 0}
        return {"cards": cards, "cursor": {**last, "total": len(cards)}}

    def _describe_sizes(self, article: str) -> list[dict[str, Any]]:
        sizes = [(f"{article}/{size}", size, c) for size, c in self._sizes.get(article, {}).items()]
        return [
            {"chrtID": self._skus.number(sku), "techSize": size, "wbSize": "", "skus": [barcode]}
            for sku, size, barcode in sizes
            or [(article, "0", f"2{self.articles.number(article):012}")]
            if sku in self._skus
        ]
