"""Makes a worker misbehave while a file beside the config says how.

Only a stage has this on its path.
`SOURCE.sabotage` strikes each read of that source, and `WORKER.sabotage` each batch of that worker.
"""

import os
import signal
import sys
import time
from pathlib import Path


def leak(order):
    """Once, and with a ceiling of its own in case nobody stops it."""
    order.unlink()
    hoard = []
    while len(hoard) < 50:
        hoard.append(b"x" * (20 << 20))
        time.sleep(0.1)
    time.sleep(600)


def freeze(order):
    """Once, with the whole worker."""
    order.unlink()
    os.killpg(0, signal.SIGSTOP)


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def sabotaged(function, name_from):
    def misbehave_first(*args, **kwargs):
        order = Path(os.environ["STOCKSYNC_CONFIG"]).with_name(f"{name_from(*args)}.sabotage")
        try:
            how = order.read_text()
        except FileNotFoundError:
            pass
        else:
            {"leak": leak, "freeze": freeze, "die": die}[how](order)
        return function(*args, **kwargs)

    return misbehave_first


def install(sender, **_):
    from app.jobs import push, sync

    sync.fetch = sabotaged(sync.fetch, lambda settings, source: source.name)
    push.send = sabotaged(push.send, lambda *_: sender.partition("@")[0])


if "worker" in sys.orig_argv:
    from celery.signals import celeryd_after_setup

    celeryd_after_setup.connect(install)
