import io

import openpyxl

from app.stock import report
from app.stock.topics import Topic
from app.web import spreadsheet, topics

AWKWARD = ["00123", "1E5", "01.02", "=1+1", "+7", "@SUM(A1)", "{=A1}", "<r>&</r>", "Кружка; 2"]


def download(page, **query):
    return openpyxl.load_workbook(io.BytesIO(page.get("/items.xlsx", query_string=query).data))


def test_names_stay_text_and_figures_and_times_are_what_they_are(shop, wms, ozon, page):
    shop.stock_up(dict.fromkeys(AWKWARD, 3), ozon)
    for name in AWKWARD:
        ozon.refuse(name)
    shop.cycle()

    header, *rows = download(page, lang="ru")["Отклонены маркетплейсом"].rows
    assert [cell.value for cell in header][:4] == ["Канал", "Склад", "Артикул", "Должно быть"]
    assert sorted(row[2].value for row in rows) == sorted(AWKWARD)
    assert {(row[2].data_type, row[2].number_format) for row in rows} == {("s", "@")}
    _, warehouse, _, desired, _, since, _ = (cell.value for cell in rows[0])
    assert (warehouse, desired) == (str(ozon.warehouses[0]), 3)
    refused_at = shop.value("SELECT min(refused_at) FROM listings")
    assert abs(since.replace(tzinfo=shop.settings.timezone) - refused_at).total_seconds() < 60


def test_rows_past_a_sheets_room_go_on_in_the_next(shop, wms, page, at_work, monkeypatch):
    monkeypatch.setattr(spreadsheet, "ROWS_A_SHEET", 5)
    wms.update(dict.fromkeys(AWKWARD, 1))
    shop.cycle()

    book = download(page, topic="unlisted")
    assert book.sheetnames == ["SKUs with no offer", "SKUs with no offer 2"]
    assert sorted(cell.value for sheet in book for cell in sheet["B"][1:]) == sorted(AWKWARD)


def test_every_topic_has_its_words_and_fits_a_sheets_name(page):
    for language in ("en", "ru"):
        with page.application.test_request_context(query_string={"lang": language}):
            for topic in Topic:
                assert len(topics.heading(topic).title) <= 28
                assert all(map(topics.column, report.columns(topic)))
