"""Writes small stock files in each format, and reads them back."""

import csv
import io
from datetime import UTC, datetime
from xml.sax.saxutils import escape, quoteattr

import xlsxwriter
import xlwt

from app.settings.sources import Columns
from app.sources.formats import read_file

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


def read(folder, content, **options):
    """The file has no suffix, like a download."""
    return read_file(save(folder, content), Columns(**options), as_of=NOW)


def save(folder, content):
    path = folder / "stock"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def figures(stock):
    """By SKU, or by warehouse and SKU where there is a warehouse."""
    rows = list(stock.rows)
    found = {(warehouse, sku) if warehouse else sku: figure for warehouse, sku, figure in rows}
    assert len(found) == len(rows), "a warehouse and SKU stands twice"
    return found


def as_csv(rows, separator=";", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, *, merges=(), levels=None, formats=None, sheets=None, hidden=(), inline=False):
    """Merges are (top, left, bottom, right), and like `levels` and `formats` count from 0."""
    file = io.BytesIO()
    options = {"constant_memory": True} if inline else {"in_memory": True}
    with xlsxwriter.Workbook(file, options | {"strings_to_urls": False}) as book:
        for name, table in {"Stock": rows, **(sheets or {})}.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            if table is rows:
                for merge in merges:
                    sheet.merge_range(*merge, "")
                for row, level in (levels or {}).items():
                    sheet.set_row(row, None, None, {"level": level})
            for row, column, cell in _cells(table):
                code = (formats or {}).get((row, column))
                style = code and book.add_format({"num_format": code})
                if isinstance(cell, tuple):
                    sheet.write_formula(row, column, cell[0], style, cell[1])
                else:
                    sheet.write(row, column, cell, style)
    return file.getvalue()


def as_xls(rows, *, merges=(), levels=None, formats=None, sheets=None, hidden=()):
    book = xlwt.Workbook()
    for name, table in {"Stock": rows, **(sheets or {})}.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(name in hidden)
        for row, column, cell in _cells(table):
            code = (formats or {}).get((row, column))
            sheet.write(row, column, cell, *([xlwt.easyxf(num_format_str=code)] if code else []))
        if table is rows:
            sheet.merged_ranges.extend((t, b, left, right) for t, left, b, right in merges)
            for row, level in (levels or {}).items():
                sheet.row(row).level = level
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def commerceml(offers, *, root="", package="", before="", after=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<КоммерческаяИнформация {root}>'
        f"<ПакетПредложений {package}>{before}<Предложения>"
        + "".join(f"<Предложение>{offer}</Предложение>" for offer in offers)
        + f"</Предложения>{after}</ПакетПредложений></КоммерческаяИнформация>"
    )


def yml(offers, *, root=""):
    """`offers` are pairs of an id and the XML inside."""
    inner = "".join(f"<offer id={quoteattr(sku)}>{body}</offer>" for sku, body in offers)
    return f"<yml_catalog {root}><shop><offers>{inner}</offers></shop></yml_catalog>"


def tags(**fields):
    return "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields.items())


def _cells(table):
    for row, cells in enumerate(table):
        yield from ((row, column, cell) for column, cell in enumerate(cells) if cell != "")
