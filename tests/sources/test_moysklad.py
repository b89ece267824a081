import pytest

from app.net import http
from app.net.failures import AccountRefused, SlowDown, TryAgain
from app.sandbox import Sandbox
from app.settings.timers import Timers
from app.sources.read import Unreadable
from tests.support.markets import StillClock


@pytest.fixture
def time():
    return StillClock()


@pytest.fixture
def account(time):
    with Sandbox(clock=time) as sandbox:
        yield sandbox.moysklad(calls=None)


@pytest.fixture
def stock(source, account, time):
    """The figures of a first read, with the settings given."""
    return lambda **table: source(**account.config() | table).stock(now=time.now)


def test_free_stock_is_read_by_store_unless_on_hand_is_asked_for(account, stock):
    account.set("MUG", 7, reserve=2)
    account.set("MUG", 3.5, "Shop")
    account.set("TEE", 1, reserve=4)
    account.set("CAP", 0)
    rest = {("MUG", "Shop"): 3, ("CAP", "Main"): 0}
    assert stock() == {("MUG", "Main"): 5, ("TEE", "Main"): 0, **rest}
    assert stock(figure="on_hand") == {("MUG", "Main"): 7, ("TEE", "Main"): 1, **rest}


def test_a_reserve_tied_to_no_store_is_taken_off_each(account, stock):
    account.set("MUG", 7)
    account.set("MUG", 3, "Shop")
    account.set("MUG", 0, None, reserve=2)
    assert stock() == {("MUG", "Main"): 5, ("MUG", "Shop"): 1}


def test_a_figure_being_recalculated_is_unknown_and_so_is_its_bundle(account, stock):
    account.set("MUG", None)
    account.set("TEA", 4)
    account.bundle("GIFT", {"MUG": 1, "TEA": 1})
    assert stock() == {("MUG", "Main"): None, ("GIFT", "Main"): None, ("TEA", "Main"): 4}


def test_a_bundle_is_what_each_store_can_assemble(account, stock):
    account.set("MUG", 7)
    account.set("TEA", 1.25)
    account.set("MUG", 9, "Shop")
    account.add("Wrapping", "service")
    account.bundle("GIFT", {"MUG": 2, "TEA": 0.25, "Wrapping": 1})
    figures = stock()
    assert (figures["GIFT", "Main"], figures["GIFT", "Shop"]) == (3, 0)


def test_goods_go_by_article_else_code_or_by_the_field_chosen(source, account, stock):
    account.add("Tee (M)", "variant", code="0008", barcodes=[{"ean13": "2000000000015"}])
    account.add("Nameless")
    account.set("Tee (M)", 2)
    account.set("Nameless", 1)
    assert stock() == {("0008", "Main"): 2}
    assert stock(sku="barcode") == {("2000000000015", "Main"): 2}
    [skipped] = source(**account.config()).read().skipped
    assert (skipped.place, skipped.reason) == ('"Nameless"', "it has no article in MoySklad")


def test_goods_that_share_an_article_are_unknown_rather_than_summed(account, stock):
    for title in ("TEE", "Tee (L)", "MUG"):
        account.set(title, 5)
    account.edit("Tee (L)", article="TEE")
    assert stock() == {("TEE", "Main"): None, ("MUG", "Main"): 5}


def test_batches_count_for_their_goods_and_archived_things_for_nothing(account, stock):
    account.set("TEA", 0)
    for batch in ("May", "June"):
        account.add(batch, "consignment", of="TEA")
        account.set(batch, 4)
    account.set("TEA", 9, "Closed")
    account.archive_store("Closed")
    account.set("OLD", 3)
    account.edit("OLD", archived=True)
    assert stock() == {("TEA", "Main"): 8}


def test_only_changed_goods_are_asked_for_between_full_reads(source, account, time):
    for number in range(1100):
        account.set(f"S{number}", 1)
    account.bundle("PAIR", {"S1": 2})
    moysklad = source(**account.config())
    assert len(moysklad.stock(now=time.advance(minutes=10))) == 1101

    account.goods_served, cursor = 0, moysklad.cursor
    read = moysklad.read(time.advance(minutes=1))
    assert (read.coverage, read.as_of, account.goods_served) == ("unchanged", time.now, 0)
    assert moysklad.cursor == cursor

    account.edit("S0", article="RENAMED")
    account.set("NEW", 6, "Shop")
    account.bundle("PAIR", {"NEW": 2})
    figures = moysklad.stock(now=time.advance(minutes=1))
    assert (figures["RENAMED", "Main"], figures["PAIR", "Shop"]) == (1, 3)
    assert ("S0", "Main") not in figures
    assert account.goods_served < 10

    account.delete("PAIR")
    assert ("PAIR", "Shop") not in moysklad.stock(now=time.advance(minutes=60))


def test_a_report_too_large_is_read_in_parts(account, stock):
    for number in range(400):
        account.set(f"S{number}", number)
    account.largest_report = 200
    assert stock() == {(f"S{number}", "Main"): number for number in range(400)}


def test_reads_back_to_back_stay_under_the_real_limit(source, sandbox):
    account = sandbox.moysklad()
    account.set("MUG", 1)
    moysklad = source(**account.config())
    while account.requests.total() <= 11:
        moysklad.read()
    assert account.throttled == 0


def test_the_sandbox_refuses_the_twelfth_call(sandbox):
    account = sandbox.moysklad()
    url, options = f"{account.url}/entity/store", {"timers": Timers(), "auth": account.login}
    statuses = [http.request("GET", url, **options).status for _ in range(12)]
    assert statuses == [200] * 11 + [429]
    assert http.request("GET", url, headers={"Accept-Encoding": "br"}, **options).status == 415


def test_a_429_asks_for_its_milliseconds(account, stock):
    account.fail("throttle", retry_after=1.5)
    with pytest.raises(SlowDown) as raised:
        stock()
    assert raised.value.wait_seconds == 1.5


@pytest.mark.parametrize("lane", ["stock", "catalogue"])
@pytest.mark.parametrize(
    ("fault", "meaning"),
    [("error", TryAgain), ("garbage", TryAgain), ("cut", TryAgain), ("empty", Unreadable)],
)
def test_a_failed_call_never_means_zero(account, stock, lane, fault, meaning):
    account.set("MUG", 1)
    account.fail(fault, lane)
    with pytest.raises(meaning):
        stock()


def test_a_bad_token_and_a_missing_right_say_what_to_mend(account, stock):
    account.set("MUG", 1)
    user, password = account.login
    assert stock(token=None, user=user, password=password) == {("MUG", "Main"): 1}
    with pytest.raises(AccountRefused, match="new token"):
        stock(token="revoked-token")
    account.may_see_stock = False
    with pytest.raises(AccountRefused, match="right to see stock"):
        stock()
