"""A shell in which the manual's lines are typed as they stand."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.docs.manual import ROOT
from tests.support.machine import listens
from tests.support.waiting import wait_until


def program(name):
    """Its path. The test is skipped without it."""
    path = f"{os.environ['PATH']}:/usr/sbin:/usr/lib/openssh"
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed; see .ci/run")


class Terminal:
    """Works in `folder`. `stocksync` is the launcher of a checkout, by way of the PATH."""

    def __init__(self, folder):
        self.folder = folder
        self.checkout = _prepared_checkout(folder / "checkout")
        self.variables = {
            "PATH": f"{self.checkout}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "no_proxy": "*",
        }
        self._started = {}

    def run(self, script, *, exit_code=0):
        """Returns all that it printed."""
        with self._open(script, stdout=subprocess.PIPE) as shell:
            said, _ = shell.communicate()
        assert shell.returncode == exit_code, f"{script}\n{said}"
        return said

    def start(self, line, *, port=None):
        """Leaves it running, and returns once it listens on `port`, if one is given."""
        log = self.folder / f"terminal{len(self._started)}.log"
        with log.open("w") as output:
            process = self._open(f"exec {line}", stdout=output)
        self._started[process] = log
        if port:
            self.wait_until(lambda: listens(("127.0.0.1", port)), what=line)
        return process

    def said(self, process):
        return self._started[process].read_text()

    def wait_until(self, happened, *, what):
        """Fails at once if something that was left running has failed."""

        def look():
            for process in self._started:
                assert not process.poll(), self.said(process)
            return happened()

        wait_until(look, what=what, timeout=120)

    def close(self):
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(f"--- {process.args[-1]} ---\n{self.said(process)[-4000:]}")

    def _open(self, script, *, stdout):
        return subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=os.environ | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )


def _prepared_checkout(folder):
    """It borrows the tests' own environment, which `bin/prepare` must not change under them."""
    shutil.copytree(ROOT / "bin", folder / "bin")
    (folder / "bin/prepare").write_text("#!/bin/sh\n")
    (folder / ".venv").symlink_to(sys.prefix)
    for name in ("pyproject.toml", "tests"):
        (folder / name).symlink_to(ROOT / name)
    return folder
