"""Each sample file goes through a real sync."""

from collections import Counter

import pytest

from tests.support.samples import INPUTS, cases

CASES = [case for case in cases() if "rows" in case]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_sample_file_reaches_the_marketplace(shop, sandbox, case):
    options = dict(zip(case["args"][::2], case["args"][1::2], strict=True))
    shop.config["sources"]["wms"] = {
        "kind": "file",
        "path": str(INPUTS / case["file"]),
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
