"""The runbook, the Russian catalogue and the Prometheus rules keep up with the code."""

import ast
import re
import shutil
import subprocess
from pathlib import Path

import polib
import pytest

from app.health import metrics
from app.health.kinds import KINDS
from app.translation import LOCALES

ROOT = Path(__file__).parents[2]
RULES = ROOT / "deploy" / "prometheus"


def nodes(in_files_with=""):
    paths = [*(ROOT / "app").rglob("*.py"), *(ROOT / "tasks").glob("*.py")]
    for text in map(Path.read_text, paths):
        if re.search(in_files_with, text):
            yield from ast.walk(ast.parse(text))


def first_arguments(function, *, in_files_with):
    calls = (
        node
        for node in nodes(in_files_with)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == function
    )
    return {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}


def test_every_kind_has_an_entry_in_the_runbook():
    entries = re.findall(r"^### `(\w+)`", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)

    assert sorted(entries) == sorted(KINDS)
    assert first_arguments("Condition", in_files_with="app.health.kinds") <= KINDS.keys()


def test_every_sentence_is_in_russian_with_the_same_fields():
    sentences = first_arguments("_", in_files_with=r"alerts\.wording import _|DOMAIN = .alerts")
    russian = {each.msgid: each.msgstr for each in polib.pofile(LOCALES / "ru" / "alerts.po")}

    assert russian.keys() == sentences
    for english, translated in russian.items():
        assert translated
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", translated))


def test_every_phrase_of_an_error_is_still_said_by_the_code():
    code = "\0".join(str(node.value) for node in nodes() if isinstance(node, ast.Constant))

    for entry in polib.pofile(LOCALES / "ru" / "errors.po"):
        fields = set(re.findall(r"{\w+}", entry.msgid))
        assert entry.msgstr and set(re.findall(r"{\w+}", entry.msgstr)) <= fields
        if not entry.comment:
            assert [w for w in re.split(r"{\w+}", entry.msgid) if w not in code] == [], entry.msgid


def test_the_rules_use_only_metrics_that_exist(watch, shop):
    served = set(re.findall(r"# TYPE (\w+)", metrics.render(shop.settings).decode()))

    assert set(re.findall(r"stocksync_\w+", (RULES / "rules.yml").read_text())) <= served


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_passes_the_rules_and_the_metrics(watch, shop):
    subprocess.run(["promtool", "test", "rules", RULES / "rules_test.yml"], check=True)
    subprocess.run(
        ["promtool", "check", "metrics"], input=metrics.render(shop.settings), check=True
    )
