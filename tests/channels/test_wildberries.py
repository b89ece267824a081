import pytest

from app.channels.outcomes import ItemRefused, Postponed, Suspected
from app.channels.protocol import Offer
from app.net.failures import AccountRefused, TryAgain
from tests.support.markets import Market


@pytest.fixture
def way():
    return "wildberries"


@pytest.mark.parametrize(
    "code",
    ["NotFound", "UploadDataLimit", "CargoWarehouseRestrictionSGT", "TnvedRequired", "BrandNew"],
)
def test_a_409_loses_only_the_items_it_names_and_costs_ten(market, code):
    market.account.refuse("MUG", code)
    market.account.refuse("CAP", "SubjectRestriction")

    written = market.write({"MUG": 1, "TEE": 1, "CAP": 1})

    assert written.outcomes == [ItemRefused(code), Postponed(0), ItemRefused("SubjectRestriction")]
    assert written.cost == 10


@pytest.mark.parametrize(
    ("status", "body", "outcome"),
    [
        (409, [{"code": "ProductPropertyConflict"}], Suspected("ProductPropertyConflict")),
        (409, [{"code": "NotFound", "data": [{"chrtId": 1}]}], Suspected("NotFound")),
        (409, [{"code": "StoreIsProcessing", "data": None}], Postponed(10)),
        (406, {"code": "WarehouseStocksUpdateBlock"}, Postponed(60)),
        (413, "too large", Suspected("HTTP 413")),
    ],
)
def test_a_refusal_that_names_no_item_falls_on_all(market, status, body, outcome):
    market.answer("write", status, body)

    written = market.write({"MUG": 1, "TEE": 1})

    assert (written.outcomes, written.cost) == ([outcome] * 2, 10)


@pytest.mark.parametrize(
    ("status", "body", "failure", "words"),
    [
        (400, {"code": "SKUUploadDisabled"}, AccountRefused, "SKUUploadDisabled.*an update"),
        (401, {"title": "unauthorized", "detail": "expired"}, AccountRefused, "expired.*in token"),
        (402, {"title": "no funds"}, AccountRefused, "no funds.*Top up"),
        (403, {"errorText": "no access"}, AccountRefused, "no access.*in token"),
        (406, {"code": "StocksUpdateBlock"}, AccountRefused, "barred"),
        (406, {"code": "StatusNotAcceptable"}, AccountRefused, "barred"),
        (409, "not a list", TryAgain, "HTTP 409"),
    ],
)
def test_a_4xx_that_fails_the_call_costs_ten_too(market, status, body, failure, words):
    market.answer("write", status, body)

    with pytest.raises(failure, match=words) as raised:
        market.write({"MUG": 1})

    assert raised.value.cost == 10


def test_sizes_are_named_by_size_and_barcode_before_the_article_they_share(market):
    small, large = market.account.add_card("COAT", {"S": "4600001", "L": "4600002"})
    (only,) = market.account.add_card("HAT", {"58": "4600003"})

    assert market.read("catalogue")[3:] == [
        Offer(market.account.offer(small), ("COAT/S", "4600001", "COAT")),
        Offer(market.account.offer(large), ("COAT/L", "4600002", "COAT")),
        Offer(market.account.offer(only), ("HAT", "HAT/58", "4600003")),
    ]


def test_cards_in_the_trash_stay_offers_since_they_still_sell(market):
    trashed = [f"OLD-{number}" for number in range(120)]
    market.account.list_offers(trashed)
    for sku in trashed:
        market.account.archive(sku)

    assert [each.names[0] for each in market.read("catalogue")] == ["MUG", "TEE", "CAP", *trashed]


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("confirm/waiting", "open"),
        ("new/canceled", "cancelled"),
        ("complete/declined_by_client", "cancelled"),
        ("cancel/canceled", "out_of_stock"),
        ("complete/waiting", "shipped"),
        ("confirm/sorted", "shipped"),
        ("confirm/defect", "shipped"),
        ("cancel_carrier/waiting", "shipped"),
    ],
)
def test_statuses_fall_into_their_classes(market, status, state):
    market.account.set_status(market.account.order("MUG"), status)

    assert [(line.state, line.unknown_status) for line in market.poll()] == [(state, None)]


def test_an_order_whose_status_is_left_out_holds_its_unit(market):
    market.poll()
    market.account.ship(market.account.order("MUG"))
    market.account.fail("empty", "orders", after=2, times=1)

    assert [(line.state, line.unknown_status) for line in market.poll()] == [("open", None)]


def test_an_order_that_turns_up_long_after_its_time_is_found(market, time):
    market.poll()
    time.advance(hours=-3)
    late = market.account.order("MUG")
    time.advance(hours=3)

    assert [line.order for line in market.poll()] == [late]


@pytest.mark.parametrize(("kind_of_token", "shared"), [(3, 300), (1, 150)])
def test_writes_and_read_back_split_the_limit_that_they_share(sandbox, kind_of_token, shared):
    market = Market(sandbox, "wildberries", requests_per_minute=300)
    market.account.claims["acc"] = kind_of_token
    market.configure()
    limits = market.channel.limits

    assert limits.per_minute["write"] + limits.per_minute["read_back"] == shared
    assert limits.writes_in_flight * 10 <= shared / 15


@pytest.mark.parametrize(
    ("rights", "fault"),
    [(1 << 1 | 1 << 4 | 1 << 30, "is read-only"), (1 << 4, "lacks the category Content")],
)
def test_a_token_says_itself_what_it_lacks(market, rights, fault):
    market.account.claims["s"] = rights
    market.configure()

    assert fault in market.findings("error")[0]


@pytest.mark.parametrize("token", ["no-dots-at-all", "a.!!!.c", "a.W10.c", "а.б.в"])
def test_a_token_that_is_no_jwt_has_no_expiry_and_is_pointed_out(market, token):
    assert market.warehouses
    market.configure(token=token)

    assert market.channel.key_expiry() is None
    assert "copied whole" in market.findings("warning")[0]
