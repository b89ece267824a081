import os
import subprocess
import sys

import pytest

from app.errors import ConfigError
from app.redaction import redact
from app.settings.environment import environment
from app.settings.loading import current, current_fault, load

CONFIG = """\
[sources.wms]
kind = "http"
url = "http://127.0.0.1:9/stock"

[channels.ozon]
kind = "ozon"
client_id = "${CLIENT}"
api_key = "${SELLER_KEY}"
base_url = "http://127.0.0.1:9"

[[channels.ozon.warehouses]]
id = 1
source = "wms"
"""
DOTENV = "CLIENT=007\nSELLER_KEY=first-key\n"
SOURCE = 'kind = "http"\nurl = "http://127.0.0.1:9/stock"'


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    path = tmp_path / "stocksync.toml"
    path.write_text(CONFIG)
    (tmp_path / ".env").write_text(DOTENV)
    monkeypatch.setenv("STOCKSYNC_CONFIG", str(path))
    monkeypatch.setenv("STOCKSYNC_HOME", str(tmp_path / "home"))
    return path


@pytest.fixture
def dotenv(tmp_path):
    return tmp_path / ".env"


def key(settings):
    return settings.channels["ozon"].api_key.get_secret_value()


def fault():
    with pytest.raises(ConfigError) as raised:
        load()
    return str(raised.value)


def test_the_real_environment_wins_and_is_left_untouched(monkeypatch):
    monkeypatch.setenv("SELLER_KEY", "exported-key")
    settings = load()
    assert (key(settings), settings.channels["ozon"].client_id) == ("exported-key", "007")
    assert "CLIENT" not in os.environ


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("SELLER_KEY=pa$$w#rd${CLIENT}", "pa$$w#rd${CLIENT}"),
        ("SELLER_KEY='a \" # \\d'", 'a " # \\d'),
        ('export SELLER_KEY = "spaced-out"  # note', "spaced-out"),
    ],
)
def test_a_password_survives_as_written(dotenv, line, value):
    dotenv.write_text(f"CLIENT=1\n{line}\n")
    assert key(load()) == value


def test_files_saved_on_windows_read_the_same(config, dotenv):
    plain = load()
    config.write_text(CONFIG.replace("id = 1", 'id = " 1"'), "utf-8-sig", newline="\r\n")
    dotenv.write_bytes(
        b"\xef\xbb\xbf" + f"{DOTENV}# ключи\n".replace("\n", "\r\n").encode("cp1251")
    )
    assert load() == plain


def test_a_path_is_relative_to_the_file_with_either_slash(config):
    config.write_text(CONFIG.replace(SOURCE, "kind = 'file'\npath = 'exports\\new.csv'"))
    assert load().sources["wms"].path == config.parent / "exports/new.csv"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("api_key", "apikey", "channels.ozon.apikey: is not a known key; did you mean api_key?"),
        (
            "id = 1",
            "id = 1\nBufer = 2",
            "warehouses[1].Bufer: is not a known key; did you mean buffer",
        ),
        ("id = 1", "id = 1\nform = []", "did you mean from?"),
        ("id = 1", "id = 1\nzzz = 2", "the keys here are buffer, "),
        ("[sources.", "[Sources.", "Sources: is not a known key; did you mean sources?"),
        (
            'kind = "http"',
            'Kind = "http"',
            "sources.wms.Kind: is not a known key; did you mean kind",
        ),
        ('"http"', '"HTTP"', 'did you mean "http"?'),
        (
            "id = 1",
            'id = 1\nmode = "Live"',
            'mode: must be one of live, observe; did you mean "live"',
        ),
        ("id = 1", "", "channels.ozon.warehouses[1].id: is missing"),
        ("id = 1", 'id = "1 000"', "id: must be a whole number"),
        ("id = 1", "id = 1\nbuffer = true", "buffer: must be a whole number"),
        ("id = 1", 'id = 1\nfrom = "Main"', "from: must be a list"),
        ("[[channels.ozon.warehouses]]", "[channels.ozon.warehouses]", "[[double.brackets]]"),
        ("[sources.wms]", "[sources]", "head it like [sources.main]"),
        ("[sources.wms]", '[sources."my wms"]', 'sources."my wms": a name is'),
        ('source = "wms"', 'source = "vms"', "the sources are: wms"),
        ("[sources.wms]", 'timezone = "Europe"\n[sources.wms]', "timezone: is not a time zone"),
        (SOURCE, SOURCE + "\ninterval = 30", 'sources.wms.interval: "30" is not a duration'),
        (SOURCE, SOURCE + '\ninterval = "999999999d9d"', "is too long"),
        (SOURCE, SOURCE + "\npaging = { kind = 'page', totl = 'n' }", "did you mean total?"),
        (SOURCE, SOURCE + "\nbody = 5", "sources.wms.body: must be a table"),
        (SOURCE, 'kind = "file"', "sources.wms: needs either path or url"),
        (SOURCE, 'kind = "file"\npath = "exports\\new.csv"', "path: has a backslash"),
        (SOURCE, 'kind = "file"\npath = "C:\\Users\\a.csv"', "line 3: a backslash is special"),
        (SOURCE, "kind = 'file'\npath = 'C:\\Users\\a.csv'", "is a Windows path"),
        (SOURCE, "kind = 'sql'\nurl = 'sqlite:///a'\nquery = 'commit; drop table a'", "single"),
        ("http://127.0.0.1:9/stock", "127.0.0.1/stock", "url: must start with http://"),
        ("${SELLER_KEY}", "${SELER_KEY}", "api_key: SELER_KEY is not set"),
        ("${SELLER_KEY}", "$SELLER_KEY", "write ${SELLER_KEY}"),
        ("${SELLER_KEY}", "${SELLER_KEY:-x}", "write a variable as ${NAME}"),
        ('"${SELLER_KEY}"', "${SELLER_KEY}", 'line 8: a text or a duration needs "quotes"'),
        ('"wms"\n', "“wms”\n", "line 13: it has curly quotes"),
        ('"wms"\n', '"wms\n', "line 13: a quote is not closed"),
        ("id = 1", "id: 1", "line 12: write it as key = value"),
        ("id = 1", "id = 1\nid = 2", "line 13: this key or table is set twice"),
        ("[sources.wms]", "[sources.склад]", 'other than Latin needs "quotes"'),
    ],
)
def test_a_fault_is_told_once_with_its_place_and_its_mend(config, old, new, message):
    config.write_text(CONFIG.replace(old, new))
    told = fault()
    assert message in told
    assert told.count("\n") <= 1


def test_every_fault_is_named_at_once(config):
    config.write_text(CONFIG.replace("id = 1", "id = -1").replace("CLIENT", "NOBODY"))
    told = fault()
    assert "id: must be greater than 0" in told
    assert "NOBODY is not set" in told


@pytest.mark.parametrize(
    "line",
    [
        "token = hidden-value",
        'token = ["hidden-value"]',
        'tokn = "hidden-value"',
        'proxy = "http://me:hidden-value/x@127.0.0.1"',
    ],
)
def test_no_fault_echoes_a_secret(config, line):
    config.write_text(CONFIG.replace(SOURCE, f"{SOURCE}\n{line}"))
    assert "hidden" not in fault()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('SELLER_KEY="hidden', "close any quote"),
        ("SELLER_KEY: hidden", "NAME=value"),
        ("SELLER_KEY=“hidden”", "curly quotes"),
    ],
)
def test_a_broken_line_of_dotenv_is_named_but_not_quoted(dotenv, line, message):
    dotenv.write_text(f"CLIENT=1\n\n{line}\n")
    told = fault()
    assert ".env, line 3" in told
    assert message in told
    assert "hidden" not in told
    assert environment("CLIENT") == "1"
    with pytest.raises(ConfigError):
        environment("SELLER_KEY")


@pytest.mark.parametrize("name", ["stocksync.toml", ".env"])
def test_another_encoding_is_named(tmp_path, name):
    (tmp_path / name).write_text((tmp_path / name).read_text(), "utf-16")
    assert f"{name} is not UTF-8" in fault()


def test_with_no_config_file_there_is_a_pointer_and_still_an_environment(config):
    config.unlink()
    assert "stocksync init" in fault()
    assert (environment("CLIENT"), environment("NOBODY")) == ("007", None)


def test_secrets_inside_addresses_and_headers_are_masked_and_plain_words_are_not(config):
    source = (
        'kind = "http"\nurl = "http://127.0.0.1:9/?store=Central&api_key=in%2Bquery"\n'
        'headers = { Authorization = "Bearer in-header" }'
    )
    config.write_text(CONFIG.replace(SOURCE, source))
    load()
    assert redact("Central in+query in%2Bquery in-header") == "Central *** *** ***"


def test_current_is_one_object_until_either_file_is_edited(config, dotenv):
    assert current() is current()
    dotenv.write_text(DOTENV.replace("first", "second"))
    assert key(current()) == "second-key"
    config.write_text(f'language = "ru"\n{CONFIG}')
    assert current().language == "ru"


@pytest.mark.parametrize("home_is_usable", [True, False])
def test_a_broken_edit_keeps_the_last_good_settings_and_says_so(config, tmp_path, home_is_usable):
    if not home_is_usable:
        (tmp_path / "home").write_text("a file is in the way")
    good = current()
    config.write_text(CONFIG.replace("id = 1", "id = one"))
    assert current() == good
    assert current_fault() == fault()
    config.write_text(CONFIG)
    assert current_fault() is None


def test_a_process_started_after_a_broken_edit_gets_the_last_good_settings(dotenv, tmp_path):
    dotenv.write_text(f"{DOTENV}UNRELATED=not-ours\n")
    current()
    dotenv.write_text("CLIENT=007\n")
    script = (
        "from app.settings.loading import current, current_fault;"
        "print(current().channels['ozon'].api_key.get_secret_value(), current_fault())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("first-key ")
    assert "SELLER_KEY is not set" in printed
    [copy] = (tmp_path / "home").iterdir()
    assert copy.stat().st_mode & 0o777 == 0o600
    assert "not-ours" not in copy.read_text()


def test_settings_that_were_never_good_are_an_error(config):
    config.write_text("[sources]")
    with pytest.raises(ConfigError, match="channels: is missing"):
        current()
