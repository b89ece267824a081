"""Large inputs stay in bounded memory, and those past a limit are refused."""

import json
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from app.sources.formats import json_file, limits, totals
from app.sources.read import Unreadable
from tests.support.stock_files import (
    as_csv,
    as_xls,
    as_xlsx,
    commerceml,
    figures,
    read,
    save,
    tags,
    yml,
)

TABLE = [("sku", "quantity"), *[(f"A-{number}", 1) for number in range(11)]]
RECORDS = json.dumps([{"sku": sku, "quantity": 1} for sku, _ in TABLE[1:]])
FEED = yml([(sku, tags(count=1)) for sku, _ in TABLE[1:]])


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refuse(folder, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(folder, content)


@pytest.mark.parametrize(
    "content",
    [as_csv(TABLE), as_xlsx(TABLE), as_xls(TABLE), RECORDS, FEED],
    ids=["csv", "xlsx", "xls", "json", "yml"],
)
def test_the_row_limit_holds_in_every_format(tmp_path, monkeypatch, content):
    monkeypatch.setattr(limits, "ROWS", 11)
    assert len(figures(read(tmp_path, content))) == 11

    monkeypatch.setattr(limits, "ROWS", 10)
    refuse(tmp_path, content, "more than 10 rows")


def test_a_csv_past_five_million_rows_is_refused_before_its_header_is_read(tmp_path):
    refuse(tmp_path, b"A;1\n" * 5_001_000, "more than 5,000,000 rows")


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MB)

    refuse(tmp_path, bytes(limits.MB + 1), "file is larger than 1 MB")


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MB)
    path = save(tmp_path, as_xlsx(TABLE))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", bytes(limits.MB))

    refuse(tmp_path, path.read_bytes(), "unpacked workbook is larger than 1 MB")


@pytest.mark.parametrize(
    ("start", "piece"),
    [("sku;quantity\nA;1", ";1"), ('[{"sku": [1', ", 1"), ("<yml_catalog><offer>", "<param/>")],
    ids=["csv", "json", "xml"],
)
def test_one_endless_record_is_refused(tmp_path, monkeypatch, start, piece):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)
    monkeypatch.setattr(json_file, "_WHOLE_BYTES", 0)

    refuse(tmp_path, start + piece * 200_000, "which is the limit")


def test_a_long_list_beside_the_stock_is_not_taken_for_an_endless_record(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)
    monkeypatch.setattr(json_file, "_WHOLE_BYTES", 0)
    prices = json.dumps([{"id": "x" * 100}] * 3000)

    assert len(figures(read(tmp_path, f'{{"prices": {prices}, "stock": {RECORDS}}}'))) == 11


def test_json_nested_without_end_is_refused(tmp_path, monkeypatch):
    refuse(tmp_path, "[" * 3000, "damaged")
    monkeypatch.setattr(json_file, "_WHOLE_BYTES", 0)
    refuse(tmp_path, "[" * 3000, "levels of nesting")


def test_a_number_without_end_is_refused_in_streamed_json(tmp_path, monkeypatch):
    monkeypatch.setattr(json_file, "_WHOLE_BYTES", 0)

    refuse(tmp_path, f'[{{"sku": "A", "quantity": {"9" * 5000}}}]', "thousands of digits")


def test_sums_put_aside_on_disk_come_back_whole_and_can_be_read_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(totals, "_BYTES_IN_MEMORY", 1)
    lots = [(f"W{n % 2}", f"A-{n % 1500}", "0,5") for n in range(4500)]
    rows = [("warehouse", "sku", "quantity"), ("W0", "A-0", "?"), *lots]

    stock = read(tmp_path, as_csv(rows))

    expected = {(f"W{n % 2}", f"A-{n}"): 1 for n in range(1500)} | {("W0", "A-0"): None}
    assert figures(stock) == figures(stock) == expected


def test_offers_that_share_a_sku_are_caught_across_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(totals, "_BYTES_IN_MEMORY", 1)
    offers = [tags(Ид=n, Артикул=f"A-{n % 1200}", Количество=1) for n in range(1201)]

    stock = figures(read(tmp_path, commerceml(offers)))

    assert [sku for sku, figure in stock.items() if figure is None] == ["A-0"]


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(totals, "_BYTES_IN_MEMORY", limits.MB)
    content = ("sku;quantity\n" + "".join(f"A-{n:040};1\n" for n in range(60_000))).encode()

    assert peak_bytes(lambda: read(tmp_path, content)) < 5 * limits.MB


def test_only_the_first_skipped_rows_are_kept_and_all_are_counted(tmp_path):
    stock = read(tmp_path, "sku;quantity\nA;1\n" + "B;?\n" * 1500)

    assert (len(stock.skipped), stock.skipped_count) == (1000, 1500)


def test_reading_json_loads_no_other_formats_library(tmp_path):
    script = (
        "import sys, datetime, pathlib; from app.sources.formats import Columns, read_file;"
        "read_file(pathlib.Path(sys.argv[1]), Columns(), as_of=datetime.datetime.now());"
        "print(*{'lxml', 'xlrd', 'openpyxl', 'ijson'} & sys.modules.keys())"
    )

    loaded = subprocess.check_output([sys.executable, "-c", script, save(tmp_path, RECORDS)])

    assert loaded.split() == []
