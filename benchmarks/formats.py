"""Times each file format, from the file to its last row, with the peak memory. Needs Linux.

python -m benchmarks.formats [--rows 1000 100000] [--formats csv json]
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

_MOST_ROWS = {"xls": 65_535, "xlsx": 1_048_575, "xlsx-1c": 1_048_575}
_HEADER = ("Артикул", "Номенклатура", "Остаток")
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def _goods(rows: int) -> Iterator[tuple[str, str, int]]:
    return ((f"SKU-{n:07}", f"Кружка керамическая № {n}", n % 500) for n in range(rows))


def _write_text(path: Path, *parts: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(chain(*parts))


def _csv(path: Path, rows: int) -> None:
    _write_text(path, "sku,quantity\n", (f"{sku},{count}\n" for sku, _, count in _goods(rows)))


def _csv_1c(path: Path, rows: int) -> None:
    """A title, names, two warehouses, figures like 15,000 and a total."""
    lines = (f"{sku};{name};Склад {count % 2};{count},000\n" for sku, name, count in _goods(rows))
    _write_text(path, "Остатки\n\nАртикул;Номенклатура;Склад;Остаток\n", lines, "Итого;;;1,5\n")


def _json(path: Path, rows: int) -> None:
    records = (
        f'{", " if index else ""}{{"sku": "{sku}", "quantity": {count}}}'
        for index, (sku, _, count) in enumerate(_goods(rows))
    )
    _write_text(path, "[", records, "]")


def _commerceml(path: Path, rows: int) -> None:
    offers = (
        f"<Предложение><Ид>id-{sku}</Ид><Артикул>{sku}</Артикул><Наименование>{name}</Наименование>"
        f'<Склад ИдСклада="1" КоличествоНаСкладе="{count}"/></Предложение>\n'
        for sku, name, count in _goods(rows)
    )
    start = "<КоммерческаяИнформация><ПакетПредложений><Предложения>"
    _write_text(path, start, offers, "</Предложения></ПакетПредложений></КоммерческаяИнформация>")


def _yml(path: Path, rows: int) -> None:
    offers = (
        f'<offer id="{sku}"><name>{name}</name><count>{count}</count></offer>\n'
        for sku, name, count in _goods(rows)
    )
    _write_text(path, "<yml_catalog><shop><offers>", offers, "</offers></shop></yml_catalog>")


def _xls(path: Path, rows: int) -> None:
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Остатки")
    for number, row in enumerate(chain([_HEADER], _goods(rows))):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(path)


def _xlsx(path: Path, rows: int, *, merged: bool = False) -> None:
    """With shared strings, as Excel and 1C save; a library would hold them all in memory."""
    texts = chain(_HEADER, (text for row in _goods(rows) for text in row[:2]))
    cell = '<c r="{}{}" t="s"><v>{}</v></c>'.format
    header = f'<row r="1">{cell("A", 1, 0)}{cell("C", 1, 1)}{cell("E", 1, 2)}</row>'
    lines = (
        f'<row r="{n}">{cell("A", n, 2 * n - 1)}{cell("C", n, 2 * n)}'
        f'<c r="E{n}"><v>{count}</v></c></row>'
        for n, (_, _, count) in enumerate(_goods(rows), 2)
    )
    merges = (
        f'<mergeCell ref="A{n}:B{n}"/><mergeCell ref="C{n}:D{n}"/>'
        for n in range(1, rows + 2 if merged else 0)
    )
    parts: dict[str, Iterable[str]] = {
        "xl/workbook.xml": [
            f'<workbook xmlns="{_MAIN}" xmlns:r="{_LINKS}">'
            '<sheets><sheet name="Остатки" r:id="a"/></sheets></workbook>'
        ],
        "xl/_rels/workbook.xml.rels": [
            f'<Relationships><Relationship Id="a" Type="{_LINKS}/worksheet" Target="sheet.xml"/>'
            "</Relationships>"
        ],
        "xl/sharedStrings.xml": chain(
            [f'<sst xmlns="{_MAIN}">'], (f"<si><t>{text}</t></si>" for text in texts), ["</sst>"]
        ),
        "xl/sheet.xml": chain(
            [f'<worksheet xmlns="{_MAIN}"><sheetData>', header],
            lines,
            ["</sheetData><mergeCells>"],
            merges,
            ["</mergeCells></worksheet>"],
        ),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in parts.items():
            with io.TextIOWrapper(archive.open(name, "w"), encoding="utf-8") as part:
                part.writelines(pieces)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "json": _json,
    "csv": _csv,
    "csv-1c": _csv_1c,
    "xlsx": _xlsx,
    "xlsx-1c": partial(_xlsx, merged=True),
    "xls": _xls,
    "commerceml": _commerceml,
    "yml": _yml,
}


def _peak_mb() -> int:
    """Unlike getrusage's, this figure does not start at the parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def _measure(warm_up: Path, path: Path) -> None:
    from app.settings.sources import Columns
    from app.sources.formats import read_file

    options, now = Columns(), datetime.now(UTC)
    at_rest = _peak_mb()
    read_file(warm_up, options, as_of=now)
    started = time.perf_counter()
    rows = sum(1 for _ in read_file(path, options, as_of=now).rows)
    print(json.dumps([rows, time.perf_counter() - started, _peak_mb(), at_rest]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--measure", type=Path, nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        _measure(*arguments.measure)
        return
    print("| format | rows | file, MB | time, ms | µs a row | peak, MB | above rest, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        warm_up, path = Path(folder, "small"), Path(folder, "stock")
        for name in arguments.formats:
            WRITERS[name](warm_up, 3)
            for rows in sorted({min(n, _MOST_ROWS.get(name, n)) for n in arguments.rows}):
                WRITERS[name](path, rows)
                command = [sys.executable, "-m", "benchmarks.formats", "--measure", warm_up, path]
                read, seconds, peak, at_rest = json.loads(subprocess.check_output(command))
                if read != rows:
                    sys.exit(f"{name}: wrote {rows} rows and read {read}")
                print(
                    f"| {name} | {rows:,} | {path.stat().st_size / 2**20:.1f} "
                    f"| {seconds * 1e3:,.0f} | {seconds * 1e6 / rows:.1f} "
                    f"| {peak} | {peak - at_rest} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
