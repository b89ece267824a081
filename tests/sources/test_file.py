import fcntl
import os
import signal
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from app.net.failures import TryAgain
from app.sources import folder
from app.sources.formats import limits
from app.sources.read import Unreadable
from tests.support.stock_files import commerceml, tags

NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="file leases are Linux's")


def table(**stock):
    return "sku,quantity\n" + "".join(f"{sku},{figure}\n" for sku, figure in stock.items())


def offers(made, changes_only=False, **stock):
    return commerceml(
        [tags(Ид=sku, Количество=figure) for sku, figure in stock.items()],
        root=f'ДатаФормирования="{made + 3 * HOUR:%Y-%m-%dT%H:%M:%S}"',
        package=f'СодержитТолькоИзменения="{str(changes_only).lower()}"',
    )


@pytest.fixture
def save(tmp_path):
    def write(name, text, modified=None):
        path = tmp_path / name
        path.write_text(text)
        if modified:
            os.utime(path, (modified.timestamp(),) * 2)
        return path

    return write


@pytest.fixture
def export(source):
    return source(kind="file", path="stock.csv", timeout="500ms")


def test_an_untouched_file_is_not_opened_again(export, save, monkeypatch):
    save("stock.csv", table(A=5), NOON)
    assert export.stock() == {"A": 5}
    monkeypatch.delattr(folder, "copy")
    read = export.read()
    assert (read.coverage, read.as_of) == ("unchanged", NOON)


def test_a_new_figure_is_seen_though_size_and_time_are_the_same(export, save):
    save("stock.csv", table(A=5), NOON)
    export.read()
    save("stock.csv", table(A=4), NOON)
    assert export.stock() == {"A": 4}


def test_the_same_bytes_exported_again_are_fresher(export, save):
    save("stock.csv", table(A=5), NOON)
    export.read()
    save("stock.csv", table(A=5), NOON + HOUR)
    read = export.read()
    assert (read.coverage, read.as_of) == ("unchanged", NOON + HOUR)


def test_a_time_written_in_the_file_outlasts_a_new_upload(export, save):
    save("stock.csv", offers(NOON, A=5))
    assert export.read().as_of == NOON
    save("stock.csv", offers(NOON, A=5))
    assert export.read().as_of == NOON


def test_a_file_from_the_future_is_as_of_its_first_sight(export, save):
    path = save("stock.csv", table(A=5), NOON + 9 * HOUR)
    assert export.read(NOON).as_of == NOON
    assert export.read(NOON + HOUR).as_of == NOON
    path.chmod(0o600)
    assert export.read(NOON + 2 * HOUR).as_of == NOON


def test_a_file_that_keeps_growing_is_not_read(export, save, monkeypatch):
    path, find = save("stock.csv", table(A=5)), folder.find

    def find_after_another_row(pattern):
        path.write_text(path.read_text() + "B,1\n")
        return find(pattern)

    monkeypatch.setattr(folder, "find", find_after_another_row)
    with pytest.raises(TryAgain, match="still being written"):
        export.read()


@on_linux
def test_a_stalled_upload_is_not_read_until_it_ends(export, tmp_path):
    with (tmp_path / "stock.csv").open("w") as upload:
        upload.write(table(A=5))
        upload.flush()
        with pytest.raises(TryAgain, match="still being written"):
            export.read()
        upload.write("B,7\n")
    assert export.stock() == {"A": 5, "B": 7}


def test_an_upload_that_broke_off_in_a_line_is_refused(export, save):
    save("stock.csv", table(A=5, B=125, C=3))
    export.read()
    save("stock.csv", table(A=5) + "B,12")
    with pytest.raises(Unreadable, match="truncated"):
        export.read()


def test_an_exporter_that_never_ends_its_last_line_is_believed(export, save):
    save("stock.csv", table(A=5, B=125).strip())
    export.read()
    save("stock.csv", table(A=5).strip())
    assert export.stock() == {"A": 5}


def test_a_file_that_changes_during_the_read_is_not_used(export, save, monkeypatch):
    save("stock.csv", table(A=5))
    copy = folder.shutil.copyfileobj
    monkeypatch.setattr(
        folder.shutil, "copyfileobj", lambda *ends: (copy(*ends), save("stock.csv", table(A=44)))
    )
    with pytest.raises(TryAgain, match="changed while"):
        export.read()


@on_linux
@pytest.mark.timeout(20)
def test_a_disk_that_hangs_is_given_up_on_without_threads_piling_up(source, save):
    path = save("stock.csv", table(A=5))
    export = source(kind="file", path="stock.csv", timeout="50ms")
    with path.open("r+") as holder:  # Until a write lease is given up, `open` blocks.
        fcntl.fcntl(holder, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        before = threading.active_count()
        for _ in range(8):
            with pytest.raises(TryAgain, match="not answer"):
                export.read()
        assert threading.active_count() <= before + 3


@pytest.mark.parametrize(
    ("make", "message"),
    [(lambda path: None, "There is no file"), (os.mkdir, "is a folder"), (os.mkfifo, "a pipe")],
)
def test_what_is_no_file_is_named(export, tmp_path, make, message):
    make(tmp_path / "stock.csv")
    with pytest.raises(Unreadable, match=message):
        export.read()


def test_a_file_past_the_limit_is_refused_unread(export, save):
    os.truncate(save("stock.csv", ""), limits.FILE_BYTES + 1)
    with pytest.raises(Unreadable, match="the limit"):
        export.read()


def test_a_pattern_takes_the_newest_and_no_temporary_file(source, save):
    export = source(kind="file", path="*stock*")
    with pytest.raises(Unreadable, match="No file matches"):
        export.read()
    save("stock-b.csv", table(A=1), NOON)
    save("stock-a.csv", table(A=2), NOON + HOUR)
    for name in ("~$stock.xlsx", "stock-c.csv.part", ".stock.csv.x7Gq", "stock.csv.filepart"):
        save(name, table(A=99))
    assert export.stock() == {"A": 2}


def test_an_old_export_uploaded_late_does_not_win(source, save):
    save("new.xml", offers(NOON, A=2), NOON)
    save("old.xml", offers(NOON - HOUR, A=9), NOON + HOUR)
    assert source(kind="file", path="*.xml").stock() == {"A": 2}


def test_a_broken_newest_export_is_named_rather_than_passed_over(source, save):
    save("a.xml", offers(NOON, A=2), NOON)
    save("b.xml", offers(NOON + HOUR, A=1)[:-30])
    with pytest.raises(Unreadable, match=r"b\.xml"):
        source(kind="file", path="*.xml").read()


def test_changes_are_laid_over_the_newest_full_export_in_their_order(source, save):
    export = source(kind="file", path="*.xml")
    save("z.xml", offers(NOON - HOUR, True, B=99))
    save("b.xml", offers(NOON + 2 * HOUR, True, A=3))
    save("full.xml", offers(NOON, A=5, B=6))
    early = save("c.xml", offers(NOON + HOUR, True, A=4, C=1))
    assert export.stock() == {"A": 3, "B": 6, "C": 1}

    early.unlink()
    read = export.read()
    assert (read.coverage, read.as_of) == ("unchanged", NOON + 2 * HOUR)
    save("d.xml", offers(NOON + 3 * HOUR, True, B=0))
    assert export.stock("changes") == {"B": 0}
    save("late.xml", offers(NOON + 1.5 * HOUR, True, A=8, D=2))
    assert export.stock("changes") == {"A": 3, "B": 0, "D": 2}
    save("full.xml", offers(NOON + 4 * HOUR, A=7))
    assert export.stock() == {"A": 7}


def test_a_file_by_url_is_as_of_its_last_modified(source, stub):
    export = source(kind="file", url=stub.url)
    dates = {"Last-Modified": "Tue, 01 Dec 2026 12:00:00 GMT", "Date": "Wed, 02 Dec 2026 09:00 GMT"}
    stub.always(table(A=5).encode(), headers=dates)
    read = export.read()
    assert (list(read.rows), read.as_of) == ([("", "A", 5)], NOON)

    stub.always(status=304)
    assert export.read().as_of == NOON
    assert stub.seen[-1].headers["If-Modified-Since"] == dates["Last-Modified"]
    stub.always(status=404)
    with pytest.raises(Unreadable, match="no file"):
        export.read()


def test_an_undated_download_does_not_get_fresher_by_being_fetched(source, stub):
    export = source(kind="file", url=stub.url)
    stub.always(table(A=5).encode())
    assert export.read(NOON).as_of == export.read(NOON + HOUR).as_of == NOON
