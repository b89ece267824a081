"""The real server, in headless Chromium at the width of a small phone."""

import os
import shutil
from contextlib import suppress

import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By

from tests.support.waiting import wait_until

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = """
    --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync
"""
PASSWORD = "a long password"
MARKUP = '<img src=x onerror="document.title=1">&\'#?'

pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER), reason="chromium and chromedriver are not on the PATH"
)


class Phone(webdriver.Chrome):
    def shows(self, text):
        def visible():
            with suppress(WebDriverException):  # One page is giving way to the next.
                return text in self.find_element(By.TAG_NAME, "body").text

        wait_until(visible, what=repr(text))

    def tap(self, label):
        self.find_element(By.XPATH, f"//body//*[normalize-space(text()) = '{label}']").click()

    def enter(self, field, text):
        self.find_element(By.NAME, field).send_keys(text + "\n")

    def wake(self):
        """As when the phone is picked up again."""
        self.execute_script("document.dispatchEvent(new Event('visibilitychange'))")

    def allow_scripts(self, allowed):
        self.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not allowed})


@pytest.fixture
def phone():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    options.arguments.extend(FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0))
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with Phone(options, webdriver.ChromeService(DRIVER)) as browser:
        screen = {"width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        yield browser


def test_a_night_on_the_phone(shop, wms, ozon, start_web, phone, at_work):
    shop.configure(web={"password": PASSWORD}, health={"silence": "10m"})
    shop.stock_up({MARKUP: 3}, ozon)
    wms.set("UNBROKEN" * 12, 1)
    shop.read_catalogues()
    shop.cycle()
    address = start_web()

    # Everything can be done with no JavaScript.
    phone.allow_scripts(False)
    phone.get(address)
    phone.enter("password", PASSWORD)
    phone.shows("All is well")
    phone.enter("name", MARKUP)
    phone.shows("On the marketplaces")
    phone.tap("Take off sale…")
    phone.tap("Set to zero")
    phone.shows("On hold until released")
    shop.drain()
    assert ozon.stock(MARKUP) == 0

    # A name stays text, nothing breaks the policy, and nothing is wider than the screen.
    phone.allow_scripts(True)
    phone.get_log("browser")
    phone.tap("RU")
    phone.shows("На маркетплейсах")
    for path in (phone.current_url, f"{address}/items", address):
        phone.get(path)
        phone.execute_script("document.querySelectorAll('details').forEach(d => d.open = true)")
        phone.shows(MARKUP)
        assert not phone.find_elements(By.CSS_SELECTOR, "main img")
        root = phone.find_element(By.TAG_NAME, "html")
        assert root.get_property("scrollWidth") == root.get_property("clientWidth")
    assert phone.get_log("browser") == []

    # It follows the shop, keeps what the reader has opened, and owns up when it is cut off.
    ozon.revoke_key()
    shop.poll()
    phone.wake()
    phone.shows("Остатки под угрозой")
    phone.shows("Поставить на паузу")
    shop.processes[-1].kill()
    phone.wake()
    phone.shows("stocksync не отвечает")
