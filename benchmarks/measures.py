"""Memory and CPU of a set of processes, and how figures are printed."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Self

import psutil

MIB = 1 << 20


class PeakMemory:
    """Samples while its block runs. Sampling costs CPU, so nothing is timed meanwhile."""

    def __init__(self, find: Callable[[], Iterable[psutil.Process]], every: float = 0.1) -> None:
        self.total_mib = 0.0
        """The highest sum of PSS."""
        self.largest_mib = 0.0
        """The highest RSS of any one process."""
        self._find, self._every = find, every
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._sample()

    def _watch(self) -> None:
        while not self._done.wait(self._every):
            self._sample()

    def _sample(self) -> None:
        total = 0
        for process in self._find():
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total += memory.pss
                self.largest_mib = max(self.largest_mib, memory.rss / MIB)
        self.total_mib = max(self.total_mib, total / MIB)


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def percentile(values: Sequence[float], rank: int) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


def spread(delays: Sequence[float]) -> str:
    median, p99 = percentile(delays, 50), percentile(delays, 99)
    return f"median {median:.2f} s, p99 {p99:.2f} s (of {len(delays)})"


def say(measure: str, figure: str) -> None:
    print(f"| {measure} | {figure} |", flush=True)
