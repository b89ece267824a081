"""The manual's reference and links hold, and no sample or command in it goes untried."""

import importlib
import re

import pytest

from app.settings.values import Section
from tests.docs import manual, reference
from tests.docs.manual import PAGES, ROOT

manual.sample("architecture", "beat ──tick──▶")  # A drawing: no program reads it.


def test_every_sample_and_command_is_taken_by_a_test():
    for path in ROOT.glob("tests/*/test_*.py"):
        if "tests.docs.manual" in path.read_text():
            importlib.import_module(f"tests.{path.parent.name}.{path.stem}")

    assert manual.untried() == [], manual.__doc__


def sections(base=Section):
    for section in base.__subclasses__():
        yield section
        yield from sections(section)


def test_the_reference_is_that_of_the_settings_model():
    assert reference.PAGE.read_text().endswith(reference.render()), reference.__doc__


def test_the_reference_has_every_setting():
    listed = [section for section, _ in reference.TABLES.values()]
    for section in sections():
        assert any(issubclass(each, section) for each in listed), section
    for section in listed:
        tables = {"sync", "sources", "channels", "paging", "alerts", "health", "workers", "web"}
        undescribed = section.model_fields.keys() - reference.meanings(section).keys()
        assert undescribed <= {"kind", "flower", "timers", *tables}, section


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
