"""JSON, small and streamed, and the other ways into a Tally."""

import json
from decimal import Decimal

import pytest

from app.settings.sources import Columns
from app.sources.formats import Tally, is_sku_header, json_file, json_flat, json_stream, records
from app.sources.read import Unreadable
from tests.support.stock_files import NOW, as_xlsx, figures, read, save

STOCK = [{"sku": "A", "quantity": 1}, {"quantity": "2,5", "sku": 77}]


@pytest.fixture(params=["whole", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(json_file, "_WHOLE_BYTES", 0)
        monkeypatch.setattr(json_stream, "_BLOCK", 16)


@pytest.mark.usefixtures("either_way")
class TestJson:
    @pytest.mark.parametrize(
        "body",
        [
            STOCK,
            {"at": "now", "items": STOCK},
            {"errors": [], "stores": [{"id": 1, "tags": [1]}], "result": {"rows": STOCK}},
        ],
    )
    def test_the_list_of_stock_is_found(self, tmp_path, body):
        assert figures(read(tmp_path, "\ufeff" + json.dumps(body))) == {"A": 1, "77": 2}

    @pytest.mark.parametrize(
        ("second", "expected"),
        [
            ({"sku": "B", "quantity": 2}, {"A": 1, "B": 2}),
            ({"sku": "B", "quantity": 2.5}, {"A": 1, "B": 2}),
            ({"sku": "B", "quantity": True}, {"A": 1, "B": None}),
            ({"sku": "B"}, {"A": 1, "B": None}),
            ({"sku": "B", "quantity": 2, "warehouse": "N"}, {"A": 1, ("N", "B"): 2}),
        ],
    )
    def test_a_record_need_not_be_like_the_first(self, tmp_path, second, expected):
        assert figures(read(tmp_path, json.dumps([STOCK[0], second]))) == expected

    def test_several_lists_need_the_items_setting(self, tmp_path):
        path = save(tmp_path, json.dumps({"incoming": STOCK, "now": {"rows": STOCK[:1]}}))
        tally = Tally(Columns(), as_of=NOW)

        with pytest.raises(Unreadable, match=r'several lists.*"now.rows".*items = '):
            tally.add_file(path)
        with pytest.raises(Unreadable, match='no list at "rows"'):
            tally.add_file(path, items="rows")
        assert tally.add_file(path, items="now.rows") == 1

    def test_pages_are_summed_and_an_empty_one_is_no_error(self, tmp_path):
        tally = Tally(Columns(), as_of=NOW)

        pages = [json.dumps({"items": page}) for page in (STOCK, STOCK[:1], [])]

        assert [tally.add_file(save(tmp_path, page)) for page in pages] == [2, 1, 0]
        assert figures(tally.finish()) == {"A": 2, "77": 2}

    def test_null_or_a_missing_key_is_unknown_and_no_lesser_key_stands_in(self, tmp_path):
        body = [{"sku": "A", "quantity": 9}, {"sku": "B", "available": None, "quantity": 9}, None]
        body.insert(0, {"sku": "C", "available": 1, "quantity": 9})

        stock = read(tmp_path, json.dumps(body))

        assert figures(stock) == {"A": None, "B": None, "C": 1}
        assert [row.place for row in stock.skipped] == ["record 2", "record 3", "record 4"]

    @pytest.mark.parametrize("body", ['{"error": "bad token"}', '{"items": null}'])
    def test_a_reply_with_no_list_is_not_an_empty_page(self, tmp_path, body):
        with pytest.raises(Unreadable, match="no list"):
            Tally(Columns(), as_of=NOW).add_file(save(tmp_path, body))

    def test_a_body_cut_off_anywhere_is_refused(self, tmp_path):
        body = json.dumps({"items": STOCK})

        for size in range(1, len(body)):
            with pytest.raises(Unreadable, match="truncated"):
                read(tmp_path, body[:size])


def test_a_setting_may_be_a_path_into_the_record(tmp_path):
    paths = {"sku": "item.codes.0", "quantity": "stock.free", "warehouse": "store.name"}
    body = [
        {"item": {"codes": ["A"]}, "stock": {"free": 3}, "store.name": "N"},
        {"item": {"codes": ["B"]}, "stock": None, "store": {"name": "N"}},
    ]

    stock = read(tmp_path, json.dumps(body), **paths)

    assert figures(stock) == {("N", "A"): 3, ("N", "B"): None}


def test_a_better_key_that_appears_only_on_a_later_page_is_refused(tmp_path):
    tally = Tally(Columns(), as_of=NOW)
    tally.add_file(save(tmp_path, json.dumps(STOCK)))

    with pytest.raises(Unreadable, match='later ones "available"'):
        tally.add_file(save(tmp_path, '[{"sku": "B", "quantity": 9, "available": 1}]'))


def test_figures_added_one_by_one_obey_the_same_rules():
    tally = Tally(Columns(), as_of=NOW)
    for sku, quantity in [(" A", Decimal("1.5")), ("A", Decimal("0.7")), ("B", 4), ("C\0D", 1)]:
        tally.add("N", sku, quantity)
    tally.skip("item 7", "B", "it is being recalculated", "N")

    stock = tally.finish()

    assert figures(stock) == {("N", "A"): 2, ("N", "B"): None}
    assert (stock.as_of, stock.coverage, stock.skipped_count) == (NOW, "full", 2)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("A-1\n\n миска 0,5л\n'007", [(1, ["A-1"]), (3, ["миска 0,5л"]), (4, ["007"])]),
        ("sku\nмиска 0,5л\nмиска 1,5л", [(1, ["sku"]), (2, ["миска 0,5л"]), (3, ["миска 1,5л"])]),
        ('note,sku\n"a\nb",A\n', [(1, ["note", "sku"]), (2, ["a b", "A"])]),
        (as_xlsx([[], [12345.0, 1]], formats={(1, 1): "0%"}), [(2, ["12345", "100%"])]),
    ],
    ids=["list", "headed list", "table", "xlsx"],
)
def test_a_small_table_gives_its_rows_as_text(tmp_path, content, expected):
    assert list(records(save(tmp_path, content))) == expected


def test_a_list_with_a_spoilt_sku_is_refused(tmp_path):
    with pytest.raises(Unreadable, match=r"row 2.*lost digits"):
        list(records(save(tmp_path, "A\n4.6E+12\n")))


def test_a_sku_header_is_told_from_a_sku():
    assert list(map(is_sku_header, [" АРТИКУЛ", "offer_id", "SKU-1"])) == [True, True, False]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "odd",
    [None, {"sku": "X", "quantity": 2.5}, {"sku": '"},' * 80, "quantity": 2}],
    ids=["none", "figure", "sku"],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_each_record_counts_once_wherever_the_pieces_of_the_file_end(
    tmp_path, monkeypatch, odd, indent
):
    monkeypatch.setattr(json_flat, "_PIECE", 100)
    rows = [{"sku": f"A-{number}", "quantity": 2} for number in range(60)]
    rows[37:37] = [odd] if odd else []
    text = json.dumps(rows, indent=indent)

    assert figures(read(tmp_path, text)) == {row["sku"]: 2 for row in rows}
    for broken in (text[:-1], text[:-1].rstrip() + ",", text[:-1].rstrip() + ",]"):
        with pytest.raises(Unreadable, match="truncated"):
            read(tmp_path, broken)
