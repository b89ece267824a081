import subprocess
import sys
from textwrap import dedent

PREAMBLE = """
import logging, threading
from app import logs
from app.redaction import protect
logs.configure()
log = logging.getLogger("shop")
"""


def logged(code):
    done = subprocess.run(
        [sys.executable, "-c", PREAMBLE + dedent(code)], capture_output=True, text=True
    )
    return [line.partition(" ")[2] for line in done.stderr.splitlines()]


def test_a_line_carries_the_fields_of_the_blocks_that_it_is_in():
    assert logged("""
        with logs.context(run=7, channel=None):
            with logs.context(step="push"):
                log.info("Sent %d figures", 3)
            log.warning("Кружка\\nlevel=error")
        log.info("idle")
    """) == [
        'level=info logger=shop run=7 step=push message="Sent 3 figures"',
        'level=warning logger=shop run=7 message="Кружка\\nlevel=error"',
        "level=info logger=shop message=idle",
    ]


def test_no_secret_gets_out_through_a_message_a_field_or_a_traceback():
    lines = logged("""
        secret = 'mark"' + 'er-key'
        protect(secret)
        def fail():
            raise ValueError(secret)
        with logs.context(channel=secret):
            log.info("Key %s", secret)
        log.info("A faulty call %d", secret)
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
        fail()
    """)

    assert len(lines) == 3
    assert all("***" in line and "er-key" not in line for line in lines)
    assert all("Traceback" in line for line in lines[1:])
