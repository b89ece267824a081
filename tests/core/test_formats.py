"""Each sample file goes through a real sync."""

import json
from collections import Counter
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "shared" / "inputs"
if not SAMPLES.is_dir():
    pytest.skip("the sample stock files are not beside this checkout", allow_module_level=True)

CASES = [case for case in json.loads((SAMPLES / "cases.json").read_text()) if "rows" in case]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_sample_file_reaches_the_marketplace(shop, sandbox, case):
    options = dict(zip(case["args"][::2], case["args"][1::2], strict=True))
    shop.config["sources"]["wms"] = {
        "kind": "file",
        "path": str(SAMPLES / case["file"]),
        "max_age": "36500d",
        **{option.removeprefix("--"): value for option, value in options.items()},
    }
    expected = Counter()
    for row in case["rows"]:
        expected[row["sku"]] += row["quantity"]
    places = sorted({row["warehouse"] for row in case["rows"]} - {None})
    # A CommerceML Ид can be longer than Ozon allows.
    market = sandbox.yandex_market(
        offers=[*expected, *case.get("reports", ())], requests_per_minute=None
    )
    shop.connect("market", market, rules={"from": places} if places else {})

    shop.cycle()

    assert market.stocks() == dict(expected)
