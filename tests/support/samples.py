"""The sample files and contracts that may lie beside the checkout."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"
INPUTS = SHARED / "inputs"


def cases():
    """Each sample stock file with its recorded result. Without them, it skips the whole module."""
    if not INPUTS.is_dir():
        pytest.skip("the samples in ../shared/inputs are absent", allow_module_level=True)
    return json.loads((INPUTS / "cases.json").read_text(encoding="utf-8"))
