"""`stocksync read`, as its user runs it."""

import json
import os
import subprocess
import sys

from click.testing import CliRunner

from app.cli import stocksync
from tests.support.stock_files import save

STOCK = "Склад;Артикул;Доступно\nЮг;[b]Чай;5\nЮг;B;2\nЮг;B;много\nюг;C;0\n"


def run(path, *options):
    """In a folder with no config, under a locale with no Cyrillic."""
    return subprocess.run(
        [sys.executable, "-m", "app", "read", path.name, *options],
        cwd=path.parent,
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        encoding="utf-8",
    )


def test_json_holds_the_known_rows_and_stderr_the_skipped(tmp_path):
    result = run(save(tmp_path, STOCK), "--json")

    assert result.returncode == 0
    assert json.loads(result.stdout) == [
        {"sku": "[b]Чай", "warehouse": "Юг", "quantity": 5},
        {"sku": "C", "warehouse": "юг", "quantity": 0},
    ]
    assert "Skipped row 4, B: the quantity" in result.stderr


def test_a_refusal_is_one_message_and_exit_1(tmp_path):
    result = run(save(tmp_path, "sku;count\nA;1\n"))

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("No quantity column")


def test_the_columns_taken_the_rows_and_the_doubts_are_shown(tmp_path):
    result = CliRunner().invoke(stocksync, ["read", str(save(tmp_path, STOCK))])

    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[:3] == ["SKU: Артикул", "Quantity: Доступно", "Warehouse: Склад"]
    assert "[b]Чай Юг 5" in lines
    assert lines[-1] == "Rows: 2. In stock: 1. Units: 5."
    assert 'spelled alike: "Юг", "юг"' in result.stderr


def test_rows_that_lack_the_warehouse_of_the_others_are_pointed_out(tmp_path):
    result = CliRunner().invoke(stocksync, ["read", str(save(tmp_path, STOCK + ";D;1\n"))])

    assert "Rows with no warehouse, where others name one: 1." in result.stderr


def test_a_long_file_shows_its_first_rows_and_counts_the_rest(tmp_path):
    path = save(tmp_path, "sku;quantity\n" + "".join(f"A-{n};1\n" for n in range(250)))

    result = CliRunner().invoke(stocksync, ["read", str(path)])

    assert "and 50 more" in result.stdout
    assert "Rows: 250." in result.stdout
