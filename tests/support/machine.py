"""The processes and ports of a home, as seen from outside the product."""

import socket
from contextlib import suppress
from pathlib import Path

import psutil

from app.local.redis import Redis


def processes_in(home):
    """Every living process of a home: they all work in it, except Redis."""
    redis = Redis(home).pid
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if process.pid == redis or Path(process.info["cwd"] or "/").is_relative_to(home)
    ]


def end_everything_in(home):
    for process in processes_in(home):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(address):
    with socket.socket() as probe:
        return probe.connect_ex(tuple(address)) == 0
