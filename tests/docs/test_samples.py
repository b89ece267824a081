"""The manual's configs, files and snippets, each given to the program that reads it."""

import argparse
import os
import re
import runpy
import shlex
import sys
import tomllib

import click
import pytest

from app.settings.model import Settings
from tests.docs.manual import arguments, commands, replaced, sample, samples
from tests.docs.terminal import program
from tests.support.commands import command

EXCEPTIONS = sample("rules", "sku,buffer")
READ = sample("files", "$ stocksync read")
SFTP, UPLOAD = sample("sources", "sftp -b"), sample("sources", "put -p")


@pytest.mark.parametrize("block", samples("toml"), ids=lambda block: block.page)
def test_a_config_sample_loads(block):
    """A sample may be a fragment: what it leaves out comes from the least config that works."""
    given = tomllib.loads(re.sub(r"\$\{\w+\}", "123456:abcdef", block.text))
    loose = {key: given.pop(key) for key in given.keys() - Settings.model_fields.keys()}
    source = {"kind": "file"} if "path" in loose else {"kind": "http", "url": "http://127.0.0.1"}
    warehouses = [{"id": 1, "source": "wms"}]
    ozon = {"kind": "ozon", "client_id": "1", "api_key": "k", "warehouses": warehouses}
    sources = given.setdefault("sources", {})
    if "kind" not in sources.get("wms", {}):
        sources["wms"] = source | loose | sources.get("wms", {})
    channels = given.setdefault("channels", {})
    channels["ozon"] = ozon | channels.get("ozon", {})

    assert Settings.model_validate(given).sources


@pytest.mark.parametrize("block", samples("python"), ids=lambda block: block.page)
def test_a_python_sample_runs(block, shop):
    """Its `...` stands for the code under test, which here is a sync."""

    def sync(sandbox, ozon):
        shop.configure(sources={"wms": {"url": sandbox.wms.url}})
        shop.connect("ozon", ozon)
        shop.cycle()

    exec(replaced(block.text, {" ...\n": " sync(sandbox, ozon)\n"}), {"sync": sync})


def test_the_table_of_exceptions_replaces_the_rules_that_it_gives(shop, ozon):
    (shop.folder / "exceptions.csv").write_text(EXCEPTIONS)
    shop.connect("ozon", ozon, rules={"buffer": 1, "exceptions": "exceptions.csv"})
    shop.stock_up({"MUG-042": 9, "VASE-7": 9, "CUP": 9}, ozon)

    shop.cycle()

    assert ozon.stocks() == {"MUG-042": 9, "VASE-7": 2, "CUP": 8}


def test_read_prints_what_the_manual_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stock.csv").write_text(
        "Остатки товаров\n\nАртикул;Склад;Остаток, шт.\n"
        "КФ-250;Центральный;1 244\nЧР-В;Центральный;7\nКК-100;Центральный;много\n"
    )
    line, *shown = READ.splitlines()

    said = command(*arguments(line.removeprefix("$ "))).output

    assert [each.rstrip() for each in said.splitlines()] == shown


def test_sftp_puts_the_export_in_place_whole_and_with_its_time(terminal):
    """The real client and server, joined by a pipe in place of SSH."""
    sftp, server, folder = program("sftp"), program("sftp-server"), terminal.folder
    (folder / "exports").mkdir()
    (folder / "exports/stock.xlsx").write_text("the last export")
    (folder / "stock.xlsx").write_text("the new export")
    os.utime(folder / "stock.xlsx", (1e9, 1e9))
    places = {"C:/Exchange/": "", "/srv/stocksync": folder}
    (folder / "upload.txt").write_text(replaced(UPLOAD, places))

    terminal.run(replaced(SFTP, {"sftp ": f"{sftp} -D {server} ", "C:\\Exchange\\": ""}))

    (export,) = (folder / "exports").iterdir()
    assert (export.read_text(), export.stat().st_mtime) == ("the new export", 1e9)


@pytest.mark.parametrize("line", commands("bin/test.*"))
def test_the_test_command_finds_tests(line, terminal):
    terminal.variables["PYTEST_ADDOPTS"] = "--collect-only --ignore-glob=*/test_[!c]*.py"

    assert "tests collected" in terminal.run(f"cd checkout; {line}")


class Parsed(Exception):
    pass


@pytest.mark.parametrize("line", commands("python -m benchmarks.*"))
def test_a_benchmark_takes_its_options(line, monkeypatch):
    """It would run for minutes, so it is stopped once its own parser has had them."""
    _, _, module, *words = shlex.split(line)
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        names = getattr(parse(parser), "names", [])
        assert set(names) <= set(re.findall(r"\w+", parser.format_help()))
        raise Parsed

    def stop(command, context):
        raise Parsed

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    monkeypatch.setattr(click.Command, "invoke", stop)
    monkeypatch.setattr(sys, "argv", [module, *words])

    with pytest.raises(Parsed):
        runpy.run_module(module, run_name="__main__")
