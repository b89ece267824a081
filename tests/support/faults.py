"""Faults for a stage. Each is in force for the length of its block, or until it is mended."""

import os
import signal
from contextlib import contextmanager

import psutil

from app.local import daemons


def freeze(stage, *names):
    programs = [stage.program(name) for name in names]
    for program in programs:
        os.killpg(program.pid, signal.SIGSTOP)
    return programs


def sabotage(stage, name, how):
    """See sabotage/sitecustomize.py. Returns the file that orders it."""
    draft = stage.folder / "sabotage"
    draft.write_text(how)
    return draft.replace(stage.folder / f"{name}.sabotage")


@contextmanager
def poisoned(stage, source):
    order = sabotage(stage, source, "die")
    try:
        yield
    finally:
        order.unlink()


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@contextmanager
def frozen(server):
    parent = psutil.Process(server.pid)
    parent.suspend()
    family = daemons.family(parent)
    daemons.send(family, signal.SIGSTOP)
    try:
        yield
    finally:
        daemons.send(family, signal.SIGCONT)


@contextmanager
def silenced(link):
    link.silence()
    try:
        yield
    finally:
        link.heal()


@contextmanager
def failing(service, kind, lane=None, **options):
    service.fail(kind, lane, **options)
    try:
        yield
    finally:
        service.heal()


@contextmanager
def key_refused(account):
    account.revoke_key()
    try:
        yield
    finally:
        account.restore_key()


OUTAGES = {
    "down": lambda account: failing(account, "error", status=503),
    "hanging": lambda account: failing(account, "hang"),
    "throttling": lambda account: failing(account, "throttle"),
    "refusing its key": key_refused,
}
"""The ways in which a whole marketplace goes out."""
