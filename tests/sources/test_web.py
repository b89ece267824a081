import base64
import gzip
import json
from datetime import UTC, datetime

import pytest

from app.net.failures import AccountRefused, SlowDown, TryAgain
from app.sources import exports
from app.sources.formats import limits
from app.sources.read import Unreadable
from tests.support.stub import serving

ROWS = [{"sku": f"S{number}", "quantity": number} for number in range(5)]
STOCK = {row["sku"]: row["quantity"] for row in ROWS}
NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)


@pytest.fixture
def api(source, stub):
    return lambda path="", **table: source(kind="http", url=stub.url + path, **table)


def by_page(exchange, rows=ROWS):
    start = 2 * (int(exchange.query["page"]) - 1)
    exchange.reply({"rows": rows[start : start + 2], "total": len(rows)})


def test_a_list_deep_in_a_packed_reply_to_a_post_is_read(api, stub):
    reply = {"result": {"errors": [], "rows": [{"item": {"code": "A"}, "left": 5}]}}
    stub.always(gzip.compress(json.dumps(reply).encode()), headers={"Content-Encoding": "gzip"})
    wms = api(
        body={"all": True}, token="t0ken", items="result.rows", sku="item.code", quantity="left"
    )
    assert wms.stock() == {"A": 5}
    [seen] = stub.seen
    assert (seen.method, seen.body) == ("POST", b'{"all":true}')
    assert seen.headers["Authorization"] == "Bearer t0ken"


def test_the_same_reply_is_fresh_without_being_parsed(api, stub, monkeypatch):
    stub.always(ROWS)
    wms = api()
    assert wms.stock() == STOCK
    monkeypatch.delattr(exports, "parse")
    read = wms.read(NOON)
    assert (read.coverage, read.as_of) == ("unchanged", NOON)


def test_an_etag_saves_the_download(api, stub):
    wms = api()
    stub.always(ROWS, headers={"ETag": '"1"'})
    wms.read()
    stub.always(status=304)
    assert [wms.read(NOON).as_of, wms.read().coverage] == [NOON, "unchanged"]
    assert [seen.headers["If-None-Match"] for seen in stub.seen] == [None, '"1"', '"1"']


def test_a_validator_from_the_second_of_the_change_is_not_relied_on(api, stub):
    second = "Tue, 01 Dec 2026 12:00:00 GMT"
    stub.always(ROWS, headers={"Last-Modified": second, "Date": second})
    wms = api()
    wms.read()
    wms.read()
    assert "If-Modified-Since" not in stub.seen[1].headers


@pytest.mark.parametrize(
    ("status", "meaning"),
    [
        (204, Unreadable),
        (206, Unreadable),
        (304, AccountRefused),
        (401, AccountRefused),
        (404, AccountRefused),
        (429, SlowDown),
        (503, TryAgain),
    ],
)
def test_each_status_has_its_meaning(api, stub, status, meaning):
    stub.always(status=status)
    with pytest.raises(meaning, match=f"HTTP {status}"):
        api().read()


def test_the_services_own_reason_is_passed_on_without_the_token(api, stub):
    stub.always({"error": "no store for token-in-reply"}, 400)
    with pytest.raises(AccountRefused, match=r"no store for \*\*\*"):
        api(headers={"Authorization": "Bearer token-in-reply"}).read()


@pytest.mark.parametrize("body", [b"", b"[]", b"<html><body>Log in</body></html>", b'[{"sku":"A"'])
def test_a_reply_with_no_whole_stock_is_refused(api, stub, body):
    stub.always(body)
    with pytest.raises(Unreadable):
        api().read()


def test_a_reply_past_the_limit_is_refused(api, stub, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 50)
    stub.always(ROWS)
    with pytest.raises(Unreadable, match="larger than"):
        api().read()


@pytest.mark.parametrize(
    "more", [{"next": "/2"}, {"odata.nextLink": "/2"}, {"meta": {"has_more": True}}]
)
def test_a_first_page_is_not_taken_for_the_whole_stock(api, stub, more):
    stub.always({"rows": ROWS, **more})
    with pytest.raises(Unreadable, match="only the first page"):
        api().read()
    with pytest.raises(Unreadable, match=r"Mend paging\.next"):
        api(paging={"kind": "link", "next": "mistyped"}).read()


def test_pages_are_read_to_the_empty_one_or_to_the_total(api, stub):
    stub.answer = by_page
    wms = api("/?page=1&size=100", paging={"kind": "page", "start": 1})
    assert wms.stock() == STOCK
    assert [seen.path for seen in stub.seen] == [f"/?size=100&page={n}" for n in (1, 2, 3, 4)]
    assert wms.read().coverage == "unchanged"
    assert api(paging={"kind": "page", "total": "total"}).stock() == STOCK
    assert stub.seen[-1].query == {"page": "3"}


def test_pages_that_count_from_zero_do_not_lose_their_first(api, stub):
    stub.answer = lambda it: it.reply(ROWS[2 * int(it.query["page"]) :][:2])
    with pytest.raises(Unreadable, match=r"paging\.start"):
        api(paging={"kind": "page"}).read()
    assert api(paging={"kind": "page", "start": 0}).stock() == STOCK


def test_1c_odata_is_paged_by_offset_under_a_cyrillic_login(api, stub):
    def odata(exchange):
        rows = ROWS[int(exchange.query["$skip"]) :][:2]
        value = [{"Артикул": row["sku"], "КоличествоBalance": row["quantity"]} for row in rows]
        exchange.reply(json.dumps({"odata.metadata": "x", "value": value}).encode("utf-8-sig"))

    stub.answer = odata
    wms = api(
        "/odata/AccumulationRegister_Товары/Balance()?$format=json&$top=2",
        user="Администратор",
        quantity="КоличествоBalance",
        paging={"kind": "offset", "parameter": "$skip"},
    )
    assert wms.stock() == STOCK
    login = stub.seen[0].headers["Authorization"].removeprefix("Basic ")
    assert base64.b64decode(login).decode() == "Администратор:"


def test_a_cursor_travels_in_the_body(api, stub):
    def answer(exchange):
        asked = json.loads(exchange.body)["page"]
        start = int(asked.get("after", 0))
        end = start + asked["size"]
        exchange.reply({"rows": ROWS[start:end], "meta": {"last": str(end) if end < 5 else ""}})

    stub.answer = answer
    paging = {"kind": "cursor", "parameter": "page.after", "next": "meta.last"}
    assert api(body={"page": {"size": 2}}, paging=paging).stock() == STOCK


def test_a_link_to_another_origin_gets_no_credentials(api, stub):
    with serving() as other:
        other.always(ROWS[4:])
        pages = {"/": (ROWS[:2], "/2"), "/2": (ROWS[2:4], other.url)}

        def answer(exchange):
            rows, link = pages[exchange.path]
            exchange.reply(rows, headers={"Link": f'</>; rel="first", <{link}>; rel="next"'})

        stub.answer = answer
        wms = api(token="t0ken", headers={"X-Key": "k"}, paging={"kind": "link"})
        assert wms.stock() == STOCK
    assert {"Authorization", "X-Key"} <= set(stub.seen[1].headers)
    assert not {"Authorization", "X-Key"} & set(other.seen[0].headers)


@pytest.mark.parametrize(
    ("page", "meaning"),
    [
        ((b"", 500), TryAgain),
        (({"rows": [], "error": "busy"}, 200), TryAgain),
        ((b"<html>", 200), Unreadable),
    ],
)
def test_a_failed_page_fails_the_whole_read(api, stub, page, meaning):
    stub.answer = lambda it: it.reply(*page) if it.query["page"] == "2" else by_page(it)
    with pytest.raises(meaning):
        api(paging={"kind": "page"}).read()


def test_a_list_of_errors_is_not_taken_for_the_empty_last_page(api, stub):
    stub.answer = lambda it: it.reply({"errors": []}) if it.query["page"] == "2" else by_page(it)
    with pytest.raises(Unreadable, match='no list at "rows"'):
        api(paging={"kind": "page"}).read()


@pytest.mark.parametrize("paging", [{"kind": "page"}, {"kind": "link", "next": "odata.nextLink"}])
@pytest.mark.timeout(20)
def test_a_paging_loop_is_caught(api, stub, paging):
    stub.always({"value": ROWS, "odata.nextLink": "/again"})
    with pytest.raises(Unreadable, match="Page 2 repeats"):
        api(paging=paging).read()


def test_fewer_rows_than_promised_fail_the_read(api, stub):
    stub.answer = lambda it: it.reply({"rows": ROWS if it.query["page"] == "1" else [], "n": "9"})
    with pytest.raises(TryAgain, match="5 rows of the 9"):
        api(paging={"kind": "page", "total": "n"}).read()


def test_a_row_pushed_onto_the_next_page_is_not_counted_twice(api, stub):
    grown = [{"sku": "NEW", "quantity": 1}, *ROWS]
    stub.answer = lambda exchange: by_page(exchange, ROWS if len(stub.seen) == 1 else grown)
    with pytest.raises(TryAgain, match="moved"):
        api(paging={"kind": "page", "start": 1}).read()


def test_two_equal_lots_on_two_pages_are_both_counted(api, stub):
    stub.answer = lambda exchange: by_page(exchange, [ROWS[1], ROWS[2], ROWS[2]])
    assert api(paging={"kind": "page"}).stock() == {"S1": 1, "S2": 4}
