"""`stocksync init`, always against the sandbox's address."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import openpyxl
import pytest
from sqlalchemy import make_url

from app.settings.environment import read_dotenv
from app.settings.loading import load
from app.settings.writing import Key
from app.setup import keys
from tests.docs.manual import arguments, replaced
from tests.docs.manual import typed as documented
from tests.support.stock_files import as_csv

INIT, PRACTICE = documented("stocksync init"), documented("stocksync init --sandbox .+")
UNASKED, ONCE = documented("stocksync init --source .+"), documented("stocksync run --once")

ENTER = ""
SHOP = [ENTER, ENTER]  # The language and the time zone.
MEANING = [ENTER, ENTER, ENTER]  # It is the stock; its figure; its lag.
NO_ALERTS = [ENTER, ENTER, ENTER]


@pytest.fixture
def init(command, sandbox):
    return lambda *flags, typed=(): command(
        *arguments(INIT), "--sandbox", sandbox.url, *flags, typed=typed
    )


@pytest.fixture
def account(sandbox, wms):
    wms.replace({"MUG": 5, "TEE": 0})
    return sandbox.ozon(offers=["MUG", "TEE"], requests_per_minute=None)


@pytest.fixture
def exported(account, monkeypatch):
    monkeypatch.setenv("OZON_CLIENT_ID", account.client_id)
    monkeypatch.setenv("OZON_API_KEY", account.key)
    return account


def ozon_only(account):
    return [ENTER, account.client_id, account.key, ENTER, ENTER]


def source():
    (only,) = load().sources.values()
    return only


def test_the_questions_lead_to_a_first_sync_on_three_marketplaces(shop, sandbox, account):
    wb, yandex = sandbox.wildberries(offers=["MUG"]), sandbox.yandex_market(offers=["MUG"])
    bot, shop.wms.token = sandbox.telegram, "the-wms-token"
    account.set_stock("TEE", 3)
    bot.say("/start", thread_id=7)
    typed = [
        *("2", "omsk", ENTER, ENTER, shop.wms.token, *MEANING, ENTER),
        *(ENTER, account.client_id, "a-wrong-key", ENTER, account.client_id, account.key, ENTER),
        *("2", wb.key, ENTER, "3", f'"{yandex.key}" ', ENTER, ENTER),
        *("not a token", bot.token, ENTER, ENTER, sandbox.dead_man.url, "2"),
    ]

    line = replaced(PRACTICE, {"http://127.0.0.1:8790": sandbox.url})
    done = shop.cli(*arguments(line), input="\n".join(typed) + "\n")

    assert done.returncode == 0, done.output
    for words in ("Invalid Api-Key", "not a bot token", "1 would go up, 0 down, 1 to zero"):
        assert words in done.stdout
    assert [each.write_requests for each in (account, wb, yandex)] == [0, 0, 0]
    assert (bot.messages[0]["message_thread_id"], len(sandbox.dead_man.pings)) == (7, 1)
    assert "проверка" in bot.texts[0]
    config, dotenv = (shop.folder / name for name in ("stocksync.toml", ".env"))
    for secret in (account.key, wb.key, yandex.key, bot.token, shop.wms.token):
        assert secret in dotenv.read_text()
        assert secret not in done.output + config.read_text()
    assert (dotenv.stat().st_mode & 0o777, "a-wrong-key" in dotenv.read_text()) == (0o600, False)
    assert load().timezone.key == "Asia/Omsk"

    assert shop.cli(*arguments(ONCE)).returncode == 0
    assert [each.stock("MUG") for each in (account, wb, yandex)] == [5, 5, 5]


def test_an_awkward_file_is_asked_about_until_it_reads(init, shop, account):
    export = shop.folder / "мой ${склад} (1).csv"
    export.write_text("Модель;Склад;Штук\nMUG;Север;5\nMUG;Юг, брак;2\n", "cp1251")
    typed = [
        *(*SHOP, "missing.csv", f" '{export}' ", ENTER, "9", "Модель", "3", *MEANING, "day", "1d"),
        *(ENTER, account.client_id, account.key, ENTER, "1", ENTER, *NO_ALERTS, ENTER),
    ]

    code, said = init(typed=typed)

    assert code == 0
    for words in ("There is no file", "not UTF-8", "3. Штук", "from 1 to 4", "not a duration"):
        assert words in said
    read = source()
    assert (read.path, read.encoding, read.sku) == (export, "cp1251", "Модель")
    assert read.alert_after == timedelta(hours=26)
    (warehouse,) = load().channels["ozon"].warehouses
    assert (warehouse.from_, warehouse.mode) == (["Север"], "observe")


def test_a_sheet_is_chosen_and_a_wrongly_taken_column_put_right(init, shop, account):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Today")):
        sheet.append(["Артикул", "Модель", "Доступно"])
        sheet.append(["X-1", "MUG", 5])
    book.save(shop.folder / "my stock.xlsx")
    columns = ["n", "Модель", ENTER, ENTER]
    typed = [*SHOP, r"my\ *.xlsx", "2", *columns, *MEANING, ENTER, *ozon_only(account)]

    assert init(typed=[*typed, *NO_ALERTS, ENTER])[0] == 0

    assert (source().sheet, source().sku, source().figure) == ("Today", "Модель", "free")


def test_a_header_is_offered_whole_however_long_or_odd_it_is(init, shop):
    header = 'Штук "А", "Б" ' + "и" * 80
    rows = [["Артикул", header], ["MUG", 77]]
    (shop.folder / "stock.csv").write_text(as_csv(rows))

    said = init(typed=[*SHOP, "stock.csv", "2"])[1]

    assert "77" in said.partition("3. Something else")[2]


def test_a_second_statement_has_the_query_asked_for_again(init, shop):
    sqlite3.connect(shop.folder / "wms.db").close()
    queries = ["SELECT 1; SELECT 2;", "SELECT 'MUG' AS sku, 5 AS quantity;"]

    said = init(typed=[*SHOP, "sqlite:///wms.db", *queries])[1]

    assert "Rows read: 1" in said.partition("must be a single statement")[2]


def test_a_query_of_several_lines_is_asked_for_again_if_it_is_refused(init, shop, account):
    with closing(sqlite3.connect(shop.folder / "wms.db")) as db:
        db.executescript("CREATE TABLE goods AS SELECT 'MUG' AS sku, 5 AS quantity")
    queries = ["SELECT * FROM gods;", "SELECT sku, quantity", "FROM goods", ENTER]
    typed = [*SHOP, "sqlite:///wms.db", *queries, *MEANING, *ozon_only(account), *NO_ALERTS, ENTER]

    code, said = init(typed=typed)

    assert (code, "no such table: gods" in said) == (0, True)
    assert source().query == "SELECT sku, quantity\nFROM goods"


def test_a_database_that_wants_a_password_is_given_one(init, shop, account, database_url):
    url = make_url(database_url)
    place = url._replace(password=None).render_as_string()
    login = ["SELECT 'MUG' AS sku, 5 AS quantity;", "a wrong one", ENTER, url.password]

    said = init(typed=[*SHOP, place, *login, *MEANING])[1]

    assert ("authentication failed" in said, "Rows read: 1" in said) == (True, True)
    assert read_dotenv(shop.folder / ".env").values == {"SOURCE_PASSWORD": url.password}


def test_the_list_of_a_json_file_is_chosen(init, shop):
    row = '[{"sku": "MUG", "quantity": %d}]'
    (shop.folder / "stock.json").write_text(f'{{"old": {row % 1}, "new": {row % 77}}}')

    said = init(typed=[*SHOP, "stock.json", "2"])[1]

    assert "77" in said.partition("2. new")[2]


def test_a_key_that_cannot_write_is_not_taken(init, sandbox, account):
    wb = sandbox.wildberries(offers=["MUG"], requests_per_minute=None)
    wb.claims["s"] |= 1 << 30

    code, said = init(typed=[*SHOP, ENTER, *MEANING, ENTER, "2", wb.key, ENTER])

    assert code == 1
    assert said.index("is read-only") < said.index("Try Wildberries again?")


def test_flags_do_it_without_questions(init, shop, sandbox, exported, monkeypatch):
    moysklad = sandbox.moysklad(calls=None)
    moysklad.set("MUG", 5)
    (shop.folder / ".env").write_text(f"MOYSKLAD_TOKEN={moysklad.token}")
    monkeypatch.setenv("TELEGRAM_TOKEN", sandbox.telegram.token)
    chat = ("--telegram-chat", sandbox.telegram.chat_id)

    code, said = init("--source", "МойСклад", "--channel", "ozon", "--mode", "live", *chat)

    assert (code, "?" in said, exported.write_requests) == (0, False, 0)
    monkeypatch.delenv("OZON_API_KEY")
    assert (source().figure, load().channels["ozon"].warehouses[0].mode) == ("free", "live")
    assert len(sandbox.telegram.texts) == 1


def test_the_manuals_flags_set_up_a_live_shop(command, shop, sandbox, exported):
    (shop.folder / "exports").mkdir()
    (shop.folder / "exports/stock.csv").write_text("sku,quantity\nMUG,5\n")

    assert command(*arguments(UNASKED), "--sandbox", sandbox.url).exit_code == 0

    assert load().channels["ozon"].warehouses[0].mode == "live"


def test_an_address_with_a_key_in_it_goes_to_the_dotenv(init, shop, exported):
    url = f"{shop.wms.url}?key=open-sesame"

    assert init("--source", url, "--channel", "ozon:7001", "--export-every", "15m")[0] == 0

    assert (source().kind, source().url) == ("file", url)
    assert "open-sesame" not in (shop.folder / "stocksync.toml").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "Name a marketplace with --channel"),
        (("--channel", "wildberries"), "Export WB_TOKEN"),
        (("--channel", "ozon:5"), "warehouses are: 7001"),
        (("--channel", "ozon:x"), "like ozon:1001,1002"),
        (("--from", "Main"), 'no warehouse "Main"'),
        (("--order-lag", "soon"), "not a duration"),
        (("--timezone", "Europe/Moskva"), "Europe/Moscow"),
        (("--source", r"C:\1C\stock.csv"), "Windows path"),
    ],
)
def test_a_wrong_flag_is_one_message_and_no_config(init, shop, exported, flags, words):
    code, said = init("--source", shop.wms.url, *flags)

    assert (code, words in said) == (2, True)
    assert not (shop.folder / "stocksync.toml").exists()


def test_it_does_not_go_live_unasked_after_a_dry_run_that_failed(init, shop, exported):
    shop.wms.replace({"OTHER": 5})

    code, said = init("--source", shop.wms.url, "--channel", "ozon", "--mode", "live")

    assert (code, "Nothing matches" in said) == (1, True)
    assert load().channels["ozon"].warehouses[0].mode == "observe"


def test_a_config_is_replaced_only_when_asked_and_a_copy_is_kept(init, shop, exported):
    config, flags = shop.folder / "stocksync.toml", ("--source", shop.wms.url, "--channel", "ozon")
    config.write_text("# mine")

    assert (init(*flags)[0], init(typed=[ENTER])[0], init(typed=["y", *SHOP])[0]) == (2, 1, 1)
    assert config.read_text() == "# mine"

    assert init(*flags, "--force")[0] == 0
    assert (shop.folder / "stocksync.toml.old").read_text() == "# mine"


def test_after_ctrl_c_the_keys_that_worked_are_offered_again(init, shop, sandbox, account):
    start = [*SHOP, ENTER, *MEANING, ENTER, ENTER]
    line = [sys.executable, "-m", "app", "init", "--sandbox", sandbox.url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(line, text=True, **pipes) as process:
        print(*start, account.client_id, account.key, sep="\n", file=process.stdin, flush=True)
        next(each for each in process.stdout if "Which warehouses" in each)
        process.send_signal(signal.SIGINT)
        said = process.stdout.read()

    assert (process.returncode, "No config is written" in said) == (1, True)
    assert [path.name for path in shop.folder.iterdir()] == [".env"]

    code, said = init(typed=[*start, ENTER, ENTER, ENTER, ENTER, *NO_ALERTS])

    assert (code, "How do you want to start?" in said) == (1, True)
    assert load().channels["ozon"].warehouses[0].mode == "observe"


@pytest.mark.parametrize("value", ["it's", 'a"b', "${HOME} #1", "ends\\", "\\'", "пароль\\n"])
def test_a_secret_of_any_characters_is_added_to_what_the_dotenv_holds(tmp_path, value):
    dotenv, before = tmp_path / ".env", "# ключи\r\nA_KEY=in-use".encode("cp1251")
    dotenv.write_bytes(before)

    kept = [keys.keep(dotenv, Key("A_KEY", value)) for _ in range(2)]

    assert kept == [Key("A_KEY_2", value)] * 2
    assert read_dotenv(dotenv) == ({"A_KEY": "in-use", "A_KEY_2": value}, [])
    assert dotenv.read_bytes().startswith(before)
    assert dotenv.stat().st_mode & 0o777 == 0o600
