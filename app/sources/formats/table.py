"""The one reader of tables, whatever format they were saved in."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from app.settings.sources import Columns
from app.sources.formats import headers
from app.sources.formats.cells import Cells, Fault, as_text, holds_any
from app.sources.formats.collector import Collector
from app.sources.formats.columns import columns_of, take_columns
from app.sources.formats.groups import Goods, Groups, reads_like_words
from app.sources.formats.heading import find_heading, heads_the_sku, texts_of
from app.sources.formats.quantities import estimate
from app.sources.formats.sheets import Batch, Line, Sheet
from app.sources.formats.wording import listed
from app.sources.read import Unreadable

_SMALLEST_SPLIT = 64
_ANY_WAREHOUSE = Fault("is not known")


class Table:
    """A sheet whose header has been found. Raises NoColumn if it has none."""

    def __init__(self, sheet: Sheet, head: Sequence[Line], options: Columns) -> None:
        self.sheet = sheet
        self._options = options
        self._heading = find_heading(head, options)
        self._layout = self._heading.layout
        self._header_end = self._heading.lines[-1].number
        body = [line for line in head if line.number > self._header_end]
        if body and _numbers_the_columns(body[0]):
            self._header_end = body.pop(0).number
        self.has_rows = bool(body)
        self._groups = Groups(self._heading, outlined=any(line.shape.level for line in body))
        self._header_texts = {_trimmed(texts_of(line.cells)) for line in self._heading.lines}
        self._width = len(self._layout.labels)
        lengths = Counter(len(line.cells) for line in body)
        self._usual_length = max(lengths, key=lengths.__getitem__, default=self._width)
        self._count = 0

    def read(self, collector: Collector) -> int:
        """Returns how many rows of goods there were."""
        for batch in self.sheet.batches():
            self._read_batch(batch[bisect_right(batch.numbers, self._header_end) :], collector)
        self._take(self._groups.finish(), collector)
        if self._heading.warehouse_groups:
            collector.columns["warehouse"] = "group rows under Склад"
        return self._count

    def _read_batch(self, batch: Batch, collector: Collector) -> None:
        size = len(batch.rows)
        if not size:
            return
        if not (batch.shapes or self._groups.watching):
            if columns := self._plain_columns(batch.rows):
                take_columns(collector, self._layout, "row", batch.numbers, columns.__getitem__)
                self._groups.passed(texts_of(batch.rows[-1]))
                self._count += size
                return
            if size > _SMALLEST_SPLIT:
                self._read_batch(batch[: size // 2], collector)
                self._read_batch(batch[size // 2 :], collector)
                return
        self._take(chain.from_iterable(self._sift(line, collector) for line in batch), collector)

    def _plain_columns(self, rows: Sequence[Cells]) -> Sequence[Cells] | None:
        """None unless `_sift` would pass every row as it is, which is quicker to see in bulk."""
        if set(map(len, rows)) != {self._width}:
            return None
        columns = list(map(columns_of(rows), range(self._width)))
        for at, cells in enumerate(columns):
            texts = cells if self.sheet.delimited else list(map(str, cells))
            joined, header = "".join(texts), self._heading.sku_header
            if holds_any(joined, headers.SIGNS_OF_A_TOTAL) or (
                header in joined and header in texts
            ):
                return None
            if at in (self._layout.sku[0], self._groups.witness) and not all(map(str.strip, texts)):
                return None
        return columns

    def _sift(self, line: Line, collector: Collector) -> Iterable[Goods]:
        texts = list(map(as_text, line.cells))
        is_note = self.sheet.delimited and len(texts) == 1 and reads_like_words(texts[0])
        if not any(texts) or (is_note and not self._heading.nested):
            return ()
        padding = [""] * (self._width - len(texts))
        cells, texts = [*line.cells, *padding], texts + padding
        figures = [cells[column] for column in self._layout.quantity]
        if not all(map(estimate, figures)) and self._is_header(line.number, texts):
            return ()
        for figure in figures:
            collector.learn(figure)
        if line.shape.merges:
            self._unmerge(line, cells, texts)
        if self.sheet.delimited and self._is_ragged(len(line.cells), texts):
            reason = f"it has {len(line.cells)} cells under {self._width} headers"
            sku = texts[self._layout.sku[0]]
            collector.skip(f"row {line.number}", sku, reason, _ANY_WAREHOUSE)
            self._count += 1
            return ()
        return self._groups.sift(Line(line.number, cells, line.shape), texts)

    def _is_header(self, number: int, texts: Sequence[str]) -> bool:
        """A header repeats on each printed page. One with other columns starts another table."""
        if _trimmed(texts) in self._header_texts:
            return True
        words = [text for text in texts if estimate(text) is None]
        has_banner = not texts[self._layout.sku[0]] and any(
            figures.warehouse and headers.names_a_warehouse(texts[figures.columns[0]])
            for figures in self._layout.figures
        )
        if has_banner or (words[1:] and any(heads_the_sku(word, self._options) for word in words)):
            raise Unreadable(
                f"Another table starts in row {number}, with the headers {listed(texts)}. "
                "Keep one table on a sheet."
            )
        return False

    def _unmerge(self, line: Line, cells: list[object], texts: list[str]) -> None:
        """A merged SKU or warehouse holds for each of its rows; a merged figure counts once."""
        layout, merges = self._layout, line.shape.merges
        carried = {merge.left: merge for merge in merges if merge.top < line.number}
        keys = [*layout.sku, *layout.warehouse]
        for column in carried.keys() & {*keys, self._groups.witness}:
            if carried[column].top > self._header_end:
                cells[column] = carried[column].value
                texts[column] = as_text(cells[column])
        for merge in merges:
            for column in layout.quantity:
                if merge.left < column <= merge.right and as_text(merge.value):
                    cells[column] = Fault("is merged with another column")
                elif column == merge.left and column in carried and not carried.keys() >= {*keys}:
                    cells[column] = Fault("is merged with that of another row")

    def _is_ragged(self, length: int, texts: Sequence[str]) -> bool:
        """Whether a separator too many or too few may have moved a figure to another column."""
        if (
            length == self._width
            or (length == 1 and self._heading.nested)
            or self._groups.is_total(texts)
        ):
            return False
        last_needed = max(*self._layout.quantity, *self._layout.sku, *self._layout.warehouse)
        if length > self._width:
            harmless = length == self._usual_length or last_needed == self._width - 1
            return any(texts[self._width :]) or not harmless
        if length <= last_needed:
            return True
        description = self._groups.description
        return description is not None and bool(estimate(texts[description]))

    def _take(self, goods: Iterable[Goods], collector: Collector) -> None:
        if rows := list(goods):
            numbers = [row.line.number for row in rows]
            column = columns_of([row.line.cells for row in rows])
            warehouses = [row.warehouse for row in rows]
            take_columns(collector, self._layout, "row", numbers, column, warehouses)
            self._count += len(rows)


def _numbers_the_columns(line: Line) -> bool:
    """Printed forms have a row of 1, 2, 3, 4 under the header. Three such cells may be goods."""
    texts = list(filter(None, texts_of(line.cells)))
    return len(texts) > 3 and texts == [str(number + 1) for number in range(len(texts))]


def _trimmed(texts: Sequence[str]) -> str:
    return "\t".join(map(headers.key, texts)).rstrip()
