"""The manual's reference, samples, commands and links hold for the product as it is."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from app.cli import COMMANDS, stocksync
from app.errors import Problem
from app.settings.model import Settings
from app.settings.values import Section
from tests.docs import reference
from tests.support.machine import free_port
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]

PLACEHOLDERS = {
    "SKU": "MUG",
    "FILE": "stock.csv",
    "KIND": "guard",
    "TOPIC": "refused",
    "NAME": "worker3",
    "NUMBER": "1",
    "ID": "1",
    "CHANNEL": "ozon",
}
# These run until stopped, ask questions or replace the servers. Each has tests of its own, so here
# only their options are parsed.
RUN_ELSEWHERE = {"demo", "init", "run", "web", "sandbox", "watch", "backup", "restore"}


def blocks(language):
    pattern = rf"```(?:{language})\n(.*?)```"
    return [
        (page, block) for page in PAGES for block in re.findall(pattern, page.read_text(), re.S)
    ]


def commands():
    inline = (found for page in PAGES for found in re.findall(r"`([^`\n]+)`", page.read_text()))
    typed = (line for _, block in blocks("sh|console") for line in block.splitlines())
    found = (re.match(r"(?:\$ |bin/)?stocksync ([^>|]+)", line) for line in (*inline, *typed))
    return sorted({tuple(shlex.split(match[1], comments=True)) for match in found if match})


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


@pytest.mark.parametrize(
    "sample", [pytest.param(block, id=page.stem) for page, block in blocks("toml")]
)
def test_a_config_sample_loads(sample):
    """A sample may be a fragment: what it leaves out comes from the least config that works."""
    given = tomllib.loads(re.sub(r"\$\{\w+\}", "123456:abcdef", sample))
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


def test_every_command_in_the_manual_runs(shop, sandbox, ozon, monkeypatch):
    telegram = {"token": sandbox.telegram.token, "chat_id": str(sandbox.telegram.chat_id)}
    shop.configure(
        alerts={"telegram": {**telegram, "base_url": sandbox.url}, "messages_per_minute": 6000}
    )
    shop.stock_up({"MUG": 5}, ozon)
    (shop.folder / "stock.csv").write_text("sku,quantity\nMUG,5\n")
    monkeypatch.chdir(shop.folder)
    shop.start_worker()
    shop.start_beat()
    wait_until(lambda: ozon.stock("MUG"), what="the first write")

    for name, *words in commands():
        arguments = [PLACEHOLDERS.get(word, word) for word in words]
        if name in RUN_ELSEWHERE and "--help" not in words:
            command = stocksync.get_command(None, name)
            command.make_parser(command.context_class(command)).parse_args(arguments)
            continue
        result = CliRunner().invoke(stocksync, [name, *arguments])
        # Named bare in a sentence, a command may ask what to act on.
        asks = words in ([], ["retry"]) or isinstance(result.exception, Problem)
        assert result.exit_code in (0, 1) or asks, (name, words, result.output)
        assert isinstance(result.exception, SystemExit | Problem | None), (name, words)


def test_the_manual_names_every_command():
    assert {name for name, *_ in commands()} >= COMMANDS.keys()


def test_the_sandboxs_curl_lines_run(tmp_path):
    (script,) = [block for _, block in blocks("sh") if block.startswith("S=")]
    port = str(free_port())
    command = [sys.executable, "-m", "app", "sandbox", "--port", port]
    script = script.replace("8790", port).replace("curl ", "curl --fail --silent ")
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as sandbox:
        try:
            ask = ["curl", "--silent", f"http://127.0.0.1:{port}/sandbox/"]
            wait_until(lambda: subprocess.run(ask, capture_output=True).stdout, what="the sandbox")
            assert subprocess.run(["bash", "-ex"], input=script, text=True).returncode == 0
        finally:
            sandbox.terminate()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
