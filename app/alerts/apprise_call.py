"""Sends one message through Apprise. The order comes on standard input: its URL holds a key."""

import io
import json
import logging
import sys
import time

import apprise


def send(url: str, text: str, sound: bool, connect_seconds: float, silence_seconds: float) -> str:
    service = apprise.Apprise.instantiate(url)
    if service is None:
        return "invalid"
    service.socket_connect_timeout = connect_seconds
    service.socket_read_timeout = silence_seconds
    started_at = time.monotonic()
    if apprise.Apprise(service).notify(
        title=text.partition("\n")[0][:150],
        body=text,
        body_format=apprise.NotifyFormat.TEXT,
        notify_type=apprise.NotifyType.FAILURE if sound else apprise.NotifyType.INFO,
    ):
        return "sent"
    # Apprise does not say how it failed, but only a silence takes this long.
    return "unanswered" if time.monotonic() - started_at >= silence_seconds else "failed"


if __name__ == "__main__":
    complaints = io.StringIO()
    logging.basicConfig(stream=complaints, level=logging.WARNING, format="%(message)s")
    print(json.dumps([send(**json.load(sys.stdin)), complaints.getvalue()]))
