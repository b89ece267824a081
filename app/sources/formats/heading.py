"""Finds a table's header among its first rows, and reads one that takes several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.settings.sources import Columns
from app.sources.formats import headers, limits
from app.sources.formats.cells import Cells, as_text
from app.sources.formats.headers import key
from app.sources.formats.layout import Layout, NoColumn
from app.sources.formats.quantities import estimate
from app.sources.formats.sheets import Line
from app.sources.formats.wording import listed, setting
from app.sources.read import Mend

HEAD_ROWS = 200
"""The header is looked for this far down."""

_MOST_ROWS_BESIDE = 3
_ITEMS = headers.GOODS | headers.SKU
_LEVELS = _ITEMS | headers.WAREHOUSE | headers.GROUPING


@dataclass(frozen=True)
class Heading:
    layout: Layout
    lines: Sequence[Line]
    sku_header: str
    """As it is written."""
    nested: bool
    """Its rows name the levels of a 1C report, so some of the table's rows are groups."""
    warehouse_groups: tuple[int, int] | None
    """The column and the outline level of the groups that are warehouses."""


def heads_the_sku(text: str, options: Columns) -> bool:
    if not options.sku:
        return key(text) in headers.SKU
    return bool(text) and key(text) in (key(options.sku), key(options.sku.rpartition(" / ")[2]))


def texts_of(cells: Cells) -> list[str]:
    return [" ".join(as_text(cell).split()) for cell in cells]


def find_heading(head: Sequence[Line], options: Columns) -> Heading:
    """`head` is the table's first rows that are not blank. Raises NoColumn."""
    failures = []
    for index, line in enumerate(head):
        for column, text in enumerate(texts_of(line.cells)):
            if heads_the_sku(text, options):
                try:
                    return _read_heading(head, index, column, options)
                except NoColumn as failure:
                    failures.append((len(_words(line)), failure))
                    break
    if failures:
        raise max(failures, key=lambda failure: failure[0])[1]
    likeliest = max(head, key=lambda line: len(_words(line)))
    wanted = f"is headed {listed([options.sku])}" if options.sku else "has a usual header"
    titles = texts_of(likeliest.cells)
    advice = f"Name the column with {setting('sku', 'HEADER')}; likewise quantity and warehouse."
    raise NoColumn(
        f"No SKU column {wanted}. The headers in row {likeliest.number} are {listed(titles)}.",
        Mend("sku", advice, titles),
    )


def _read_heading(head: Sequence[Line], index: int, sku: int, options: Columns) -> Heading:
    limits.check_count(len(head[index].cells), limits.COLUMNS, "columns")
    above = list(_rows_above(head, index, sku))[::-1]
    lines = [*above, head[index], *_rows_below(head, index, sku)]
    width = max(len(line.cells) for line in lines)
    grid = [texts_of(line.cells) + [""] * (width - len(line.cells)) for line in lines]
    labels: list[list[str]] = [[] for _ in range(width)]
    for row, line in enumerate(lines):
        for column, text in enumerate(grid[row]):
            if not text or (headers.is_unit(text) and row > len(above)):
                continue
            span = _span(grid, row, column, line)
            is_title = row < len(above) and sku in span
            for covered in span:
                if not is_title or key(text) in _LEVELS:
                    labels[covered].append(text)
    sku_header = as_text(head[index].cells[sku])
    items = {*_ITEMS, key(sku_header)}
    stacks = [list(map(key, stack)) for stack in labels]
    levels = {k for keys in stacks if items & {*keys} for k in keys if k in _LEVELS} - items
    groups = _warehouse_groups(labels, items)
    if groups and key(options.warehouse or "") in headers.WAREHOUSE:
        options = options.model_copy(update={"warehouse": None})
    # "Склад" over "Артикул" names a level of the report, and none of the columns beneath it.
    own = [tuple(x for x in stack if key(x) not in levels or not stack[1:]) for stack in labels]
    layout = Layout(own, options)
    return Heading(layout, lines, sku_header, bool(levels), None if layout.warehouse else groups)


def _rows_above(head: Sequence[Line], index: int, sku: int) -> Iterator[Line]:
    """Up to a blank row, or one of the report's parameters, like "Отбор: | Склад Север"."""
    for step in range(1, min(index, _MOST_ROWS_BESIDE) + 1):
        line = head[index - step]
        texts = texts_of(line.cells)
        is_parameter = ":" in "".join(texts[: sku + 1]) or any(t.endswith(":") for t in texts)
        if line.number != head[index].number - step or is_parameter:
            return
        yield line


def _rows_below(head: Sequence[Line], index: int, sku: int) -> Iterator[Line]:
    for step, line in enumerate(head[index + 1 :][:_MOST_ROWS_BESIDE], 1):
        texts, words = texts_of(line.cells), _words(line)
        under_sku = "".join(texts[sku : sku + 1])
        if (
            line.number != head[index].number + step
            or len(words) < sum(map(bool, texts))
            or texts == texts_of(head[index].cells)
            or (under_sku and key(under_sku) not in _LEVELS)
        ):
            return
        # One word alone is a group's label, unless it is a header's word.
        if len(words) == 1 and not (
            key(words[0]) in _LEVELS | headers.QUANTITY or headers.is_unit(words[0])
        ):
            return
        yield line


def _words(line: Line) -> list[str]:
    return [text for text in texts_of(line.cells) if text and estimate(text) is None]


def _span(grid: Sequence[Sequence[str]], row: int, column: int, line: Line) -> list[int]:
    """The columns that a label stands over. CSV has lost its merges, so blanks stand for them."""
    width, starts_row = len(grid[row]), not any(grid[row][:column])

    def has_label_below(at: int) -> bool:
        return any(texts[at] for texts in grid[row + 1 :])

    merge = next((m for m in line.shape.merges if (m.top, m.left) == (line.number, column)), None)
    if merge:
        end = min(merge.right + 1, width)
    elif has_label_below(column) or (starts_row and key(grid[row][column]) not in _LEVELS):
        later = range(column + 1, width)
        end = next((at for at in later if any(texts[at] for texts in grid[: row + 1])), width)
    else:
        return [column]
    return list(filter(has_label_below, range(column, end))) or [column]


def _warehouse_groups(labels: Sequence[Sequence[str]], items: set[str]) -> tuple[int, int] | None:
    for column, stack in enumerate(labels):
        keys = list(map(key, stack))
        for level, upper in enumerate(keys):
            if upper in headers.WAREHOUSE and any(lower in items for lower in keys[level + 1 :]):
                return column, level
    return None
