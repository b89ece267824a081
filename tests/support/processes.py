"""Real processes that a test starts, each in a group of its own."""

import os
import signal
import subprocess
import sys
from contextlib import suppress


class Process:
    def __init__(self, *arguments, log, env=None):
        self.log_path = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(env or {})},
                cwd=log.parent,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def log(self):
        return self.log_path.read_text()

    def signal(self, number):
        """To it and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.popen.wait()

    def stop(self):
        self.popen.terminate()
        return self.popen.wait(60)
