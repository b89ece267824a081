"""Tells the rows of goods from a report's groups, subtotals and totals."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.sources.formats import headers
from app.sources.formats.cells import as_text, holds_any
from app.sources.formats.heading import Heading
from app.sources.formats.quantities import Figure, estimate
from app.sources.formats.sheets import Line
from app.sources.formats.wording import quoted
from app.sources.read import Unreadable

_WORDS = re.compile(r"(\d[\d.]*[.)]?\s+)?[^\W\d_]{3,}([\s/,:.].*)?", re.DOTALL)
_MOST_UNDECIDED = 50


class Goods(NamedTuple):
    line: Line
    warehouse: str
    """The group that it stands in, where groups are warehouses."""


class _Claim(NamedTuple):
    """A row whose figure may be the sum of the rows below it."""

    goods: Goods
    sum_after: Figure
    rows_before: int


class Groups:
    """Is shown each row in order. Where neither outline nor merges tell, arithmetic does."""

    def __init__(self, heading: Heading, *, outlined: bool) -> None:
        self._heading = heading
        self._layout = layout = heading.layout
        self._outlined = outlined
        self._warehouse_groups = heading.warehouse_groups
        self._sku = layout.sku[0]
        self._headed = [column for column, labels in enumerate(layout.labels) if labels]
        others = [at for at in self._headed if at not in (*layout.sku, *layout.quantity)]
        names = [at for at in others if headers.key(layout.labels[at][-1]) in headers.DESCRIPTION]
        self.description = next(iter(names), None)
        self.witness = next(iter(names + layout.warehouse + others), None)
        """A column that goods fill and groups leave blank."""
        self._warehouse = ""
        self._last: list[str] = []
        self._last_group = ""
        self._sum: Figure = 0
        self._rows = 0
        self._undecided: deque[_Claim] = deque()
        self._warehouse_claim: _Claim | None = None

    @property
    def watching(self) -> bool:
        """Whether it must see every row, plain or not."""
        return bool(self._undecided or self._heading.nested)

    def passed(self, texts: list[str]) -> None:
        """Notes the last of the plain rows that it was not shown."""
        self._last = texts

    def sift(self, line: Line, texts: list[str]) -> Iterator[Goods]:
        """The rows now known to be goods: mostly this one, or none."""
        label = texts[self._sku]
        if self.is_total(texts):
            self._close()
        elif self._is_group(line, texts):
            self._close()
            self._open_group(line, texts)
        elif self._may_be_group(line, texts):
            self._close()
            self._last_group = label
            if sum(map(bool, texts)) > 1:
                self._undecided.append(self._claim(line))
            if len(self._undecided) > _MOST_UNDECIDED:
                yield self._undecided.popleft().goods
        elif label or any(estimate(line.cells[at]) != 0 for at in self._layout.quantity):
            if not self._warehouse:
                self._warehouse_groups = None  # The "Склад" above was only a title.
            self._count(line)
            self._last = texts
            yield Goods(line, self._warehouse)

    def finish(self) -> Iterator[Goods]:
        self._close()
        self._check_warehouse()
        return (claim.goods for claim in self._undecided)

    def is_total(self, texts: Sequence[str]) -> bool:
        if not holds_any("".join(texts), headers.SIGNS_OF_A_TOTAL):
            return False
        keys = [self._sku, *self._layout.warehouse]
        label = texts[self._sku]
        above = {headers.spelling(self._last[at]) for at in keys if self._last}
        above |= {headers.spelling(self._warehouse), headers.spelling(self._last_group)}
        for column, text in enumerate(texts):
            if column in keys or not label:
                of = headers.total_of(text)
                if of and (of in above or (text.startswith("Итого ") and self._is_bare(texts))):
                    return True
                # Total is also a brand, so goods with a description keep such a SKU.
                if headers.is_total(text) and not (text.isascii() and self._is_described(texts)):
                    return True
            elif headers.key(text) in ("итого", "итог", "всего"):
                return True
        return False

    def _is_described(self, texts: Sequence[str]) -> bool:
        named = self.description is not None and estimate(texts[self.description]) is None
        return named and not any(headers.is_total(texts[at]) for at in self._layout.warehouse)

    def _is_group(self, line: Line, texts: Sequence[str]) -> bool:
        label, child = texts[self._sku], line.shape.child
        if any(
            merge.left <= self._sku <= merge.right
            and sum(merge.left <= at <= merge.right for at in self._headed) > 1
            for merge in line.shape.merges
        ):
            return True
        # A row whose SKU is repeated by the lots or sizes beneath it is their subtotal.
        if child and label in ("", *map(as_text, child[self._sku : self._sku + 1])):
            return True
        if not self._heading.nested:
            return False
        if self._outlined and self._is_warehouse_level(line):
            return True
        if self.witness is None:
            return bool(child) if self._outlined else reads_like_words(label)
        if self._is_bare(texts):
            return bool(child) or not self._outlined or reads_like_words(label)
        words = sum(estimate(text) is None for text in texts)
        return not label and words == 1 and not self._outlined

    def _may_be_group(self, line: Line, texts: Sequence[str]) -> bool:
        """A report with subtotals starts with a group; in a plain list, a sum is a coincidence."""
        if not reads_like_words(texts[self._sku]):
            return False
        if self._last and not self._last_group and sum(map(bool, texts)) > 1:
            return False
        return self._is_bare(texts) or bool(line.shape.child and self.witness is None)

    def _is_bare(self, texts: Sequence[str]) -> bool:
        """It has nothing but figures beside its SKU cell, in a table whose goods have more."""
        if self.witness is None or texts[self.witness] or not texts[self._sku]:
            return False
        return all(estimate(text) is not None for at, text in enumerate(texts) if at != self._sku)

    def _is_warehouse_level(self, line: Line) -> bool:
        return self._warehouse_groups is not None and line.shape.level <= self._warehouse_groups[1]

    def _open_group(self, line: Line, texts: Sequence[str]) -> None:
        self._last_group = next(filter(None, texts), "")
        if self._warehouse_groups and (not self._outlined or self._is_warehouse_level(line)):
            self._check_warehouse()
            self._warehouse = texts[self._warehouse_groups[0]] or self._last_group
            has_subtotal = any(texts[at] for at in self._layout.quantity)
            self._warehouse_claim = (
                self._claim(line) if has_subtotal and not self._outlined else None
            )

    def _check_warehouse(self) -> None:
        """With no outline, only its subtotal shows that a group ended where it seemed to."""
        if (claim := self._warehouse_claim) and claim.sum_after != self._sum:
            raise Unreadable(
                f"The rows under {quoted(self._warehouse)} in row {claim.goods.line.number} do not "
                "add up to its figure, so warehouses cannot be told from other groups. Save the "
                "report as xlsx, which keeps its levels, or give the warehouse a column of its own."
            )

    def _claim(self, line: Line) -> _Claim:
        figure = sum(estimate(line.cells[at]) or 0 for at in self._layout.quantity)
        return _Claim(Goods(line, self._warehouse), self._sum + figure, self._rows)

    def _count(self, line: Line) -> None:
        if self._undecided or self._warehouse_claim:
            self._sum = self._claim(line).sum_after
            self._rows += 1

    def _close(self) -> None:
        """A group may end here. A row whose figure is the sum of those below it was a group."""
        self._undecided = deque(
            claim
            for claim in self._undecided
            if claim.sum_after != self._sum or claim.rows_before == self._rows
        )


def reads_like_words(label: str) -> bool:
    """True of "Посуда" and "01. Tools", and not of "ЧЙ-1001" or "MUG"."""
    return bool(_WORDS.fullmatch(label)) and not (label.isascii() and label.isupper())
