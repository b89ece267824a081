"""Every shared sample gives its recorded result through the `read` command."""

import json

import pytest
from click.testing import CliRunner

from app.cli import stocksync
from app.errors import Problem
from tests.support.samples import INPUTS, cases

CASES = cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case["file"], *case["args"]]))
def test_a_sample_gives_its_recorded_result(case):
    arguments = ["read", str(INPUTS / case["file"]), "--json", *case["args"]]

    result = CliRunner().invoke(stocksync, arguments)

    if "refused" in case:
        assert isinstance(result.exception, Problem)
        assert any(word in str(result.exception).lower() for word in case["refused"])
        return
    assert result.exception is None
    assert sorted(json.loads(result.stdout), key=_order) == sorted(case["rows"], key=_order)
    reports = case.get("reports", [])
    assert all(report in result.stderr for report in reports)
    assert len(result.stderr.splitlines()) == len(reports)


def _order(row):
    return row["sku"], row["warehouse"] or ""
