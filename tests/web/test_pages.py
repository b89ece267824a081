"""What the page says, and what its buttons do."""

import re
from datetime import timedelta
from pathlib import Path
from string import Formatter

import polib
from babel.messages.extract import extract_from_dir
from lxml import html

import app.web
from app.db import dead_letters
from app.db.engine import transaction
from app.health import samples
from app.stock.explain import Reason
from app.stock.waits import Why
from app.translation import LOCALES
from tests.support.shop import skus

WEB = Path(app.web.__file__).parent


def press(page, path, label, **chosen):
    """Sends the form of that button with the fields that the page gave it."""
    tree = html.fromstring(page.get(path).text)
    form = tree.xpath("//form[button[normalize-space() = $label]]", label=label)[0]
    reply = page.post(form.action, data=dict(form.form_values()) | chosen, follow_redirects=True)
    assert reply.status_code == 200
    return html.fromstring(reply.text).xpath("//*[@role = 'status']/text()")


def log(page):
    return html.fromstring(page.get("/").text).xpath("//*[@id = 'actions']//code/text()")


def test_a_channel_says_what_waits_and_when_it_will_be_through(shop, wms, ozon, read, at_work):
    assert "All is well Syncing works, and nothing is waiting." in read()
    shop.stock_up(skus(450), ozon)
    shop.read_catalogues()
    shop.cycle()
    shop.configure(channels={"ozon": {"requests_per_minute": 1}})
    shop.read_catalogues()
    wms.update(skus(450, 4) | {"MUG": 0})
    shop.sync()

    assert (
        "Ozon sending waiting 451 sell-outs 1 refused 0 All will be sent in about 5 min" in read()
    )


def test_a_backlog_too_long_to_count_is_taken_from_the_probe(shop, read, at_work):
    with transaction() as db:
        db.run(
            """
            INSERT INTO listings (channel, warehouse, offer, desired, lowest, highest, adopting)
            SELECT channel, id, n, 1, 2, 2, false FROM warehouses, generate_series(1, 10500) AS n
            """
        )
    assert "waiting 10,000+" in read()
    samples.take(shop.settings)
    assert "waiting ≈10,500" in read()


def test_a_bar_is_the_highest_value_of_its_time_and_a_gap_stays_a_gap(page, at_work):
    with transaction() as db:
        for hours, queued, seconds in ((30, 99, 99), (12, 3, 7.2), (12.000001, 1, 1), (1, 0, None)):
            fields = {"ago": timedelta(hours=hours), "queued": queued, "seconds": seconds}
            db.run("INSERT INTO samples (at, queued) VALUES (now() - :ago, :queued)", **fields)
            db.run(
                "INSERT INTO writes (at, channel, sell_out_seconds)"
                " VALUES (now() - :ago, 'ozon', :seconds)",
                **fields,
            )
    delays, _, queue = html.fromstring(page.get("/").text).xpath("//figure")

    assert delays.xpath(".//rect/@height") == ["72.0%"]
    assert "peak 7\u00a0s" in delays.text_content()
    assert queue.xpath(".//rect/@height") == ["30.0%", "1.5%"]
    assert 47 < float(queue.xpath(".//rect/@x")[0].rstrip("%")) < 51


def test_a_sku_is_explained_and_a_near_one_suggested(shop, ozon, read, at_work):
    shop.connect("ozon", ozon, rules={"buffer": 1})
    ozon.order("MUG", 2)
    shop.cycle()

    words = read("/sku", name=" MUG ")
    assert "In the source 5 Ordered −2 Free to sell 3 Kept back −1 Should show 2" in words
    assert re.search(r"Last writes \S+ · accepted 2 \S+ · accepted 5", words)
    assert "Not shipped yet." in words
    assert "look alike. MUG" in read("/sku", name="Мug")
    assert "Names that start this way PLATE" in read("/sku", name="pl")


def test_refusals_are_grouped_by_reason_each_with_its_mend(shop, wms, ozon, read, at_work):
    ozon.refuse("MUG", "PRODUCT_IS_ARCHIVED")
    ozon.refuse("PLATE", "PRICE_IS_NOT_SENT")
    wms.update({"MUG": 6, "PLATE": 9, "NEW": 1})
    shop.cycle()
    shop.read_catalogues()

    assert "Something needs attention" in read()
    words = read("/items")
    assert re.search(r"ozon · PRODUCT_IS_ARCHIVED[^·]* 1 Restore it from the archive", words)
    assert re.search(r"ozon · PRICE_IS_NOT_SENT[^·]* 1 Give it a price", words)
    assert "SKUs with no offer 1" in words
    assert "The marketplace has refused it." in read("/sku", name="MUG")


def test_pause_resume_and_sync_act_and_are_recorded(shop, wms, ozon, page, read, at_work):
    assert press(page, "/", "Pause") == ['Channel "ozon" is paused.']
    wms.set("MUG", 4)
    press(page, "/", "Sync now")
    shop.drain()
    assert "Syncing is paused" in read()
    assert ozon.stock("MUG") == 5

    press(page, "/", "Resume")
    shop.drain()
    assert ozon.stock("MUG") == 4
    assert log(page) == ["resume ozon", "sync", "pause ozon"]
    assert "page (127.0.0.1)" in read()


def test_a_sku_or_a_channel_goes_off_sale_and_back(shop, ozon, page, at_work):
    def after(path, label, **chosen):
        press(page, path, label, **chosen)
        shop.drain()
        return ozon.stock("MUG"), ozon.stock("PLATE")

    assert after("/sku?name=MUG", "Set to zero", hours="8") == (0, 8)
    assert shop.value("SELECT until - made_at FROM holds") == timedelta(hours=8)
    assert after("/items", "Put back on sale") == (5, 8)
    assert after("/", "Set all to zero") == (0, 0)
    assert after("/", "Put back on sale") == (5, 8)
    assert len(log(page)) == 4


def test_what_a_guard_holds_is_approved_from_the_verdict(shop, wms, ozon, page, read, at_work):
    shop.stock_up(skus(30), ozon)
    shop.read_catalogues()
    shop.cycle()
    wms.remove(*skus(30))
    shop.cycle()
    assert "vanished or went to zero 30" in read("/items")

    assert press(page, "/", "The export is right: send them") == ["Rows let through: 30."]
    shop.drain()
    assert ozon.stock("SKU-000001") == 0


def test_a_dead_letter_shows_its_trace_and_is_retried(shop, page, read, at_work):
    with transaction() as db:
        letter = {"task": "tasks.sync", "subject": "wms", "task_id": "1", "trace": "in <module>"}
        dead_letters.record(db, error=ValueError("<b>no</b>"), **letter)
    assert re.search("<b>no</b> .* in <module>", read("/dead-letters"))
    assert "<b>no</b>" in read()

    press(page, "/dead-letters", "Retry")
    assert "There are no dead letters." in read("/dead-letters")
    assert shop.value("SELECT requested_at FROM jobs WHERE kind = 'sync'")
    assert log(page) == ["dead-letters retry 1"]


def test_a_wrong_request_gets_a_sentence_and_changes_nothing(shop, page, at_work):
    for path in ("/sku", "/sku?name=%00", f"/sku?name={'x' * 301}", "/items.xlsx?topic=x", "/x"):
        assert page.get(path).status_code in (400, 404)
    for action, fields in (
        ("hold", {}),
        ("hold", {"name": ""}),
        ("hold", {"name": "MUG", "hours": "soon"}),
        ("hold", {"name": "MUG", "hours": "9" * 30}),
        ("pause", {"channel": "amazon"}),
        ("release", {"order": "1"}),
        ("retry", {"letter": "7"}),
    ):
        assert page.post(f"/actions/{action}", data=fields).status_code in (400, 409)
    assert not shop.rows("SELECT FROM actions")


def test_the_language_is_the_configs_until_the_reader_chooses(shop, read, at_work):
    shop.configure(language="ru")
    assert "Всё в порядке" in read()
    assert "All is well" in read(lang="en")
    assert "All is well" in read()


def test_every_sentence_has_its_russian_with_the_same_fields():
    def fields(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    methods = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
    found = {message for _, _, message, *_ in extract_from_dir(WEB, methods)}
    russian = {e.msgid: e.msgstr for e in polib.pofile(LOCALES / "ru" / "page.po") if e.msgstr}

    assert russian.keys() == {each if isinstance(each, str) else each[0] for each in found}
    assert [text for text in russian if fields(text) != fields(russian[text])] == []


def test_every_reason_for_a_wait_has_its_sentence():
    for name, reasons in (("listing.html", Why), ("sku.html", Reason)):
        template = (WEB / "templates" / name).read_text()
        assert [each for each in reasons if f'"{each}": _(' not in template] == []
