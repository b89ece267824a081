"""Draws the demo: lines that tell it and, on a terminal, a live view beneath them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import psutil
from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from app.cli.output import out, print_hanging
from app.local import processes
from app.local.demo.clock import Clock
from app.local.demo.shop import Shop
from app.local.demo.story import Voice

_STYLES = {"scene": "bold", "event": "", "result": "green", "telegram": "cyan", "fault": "red"}


class Narration:
    def __init__(self, shop: Shop, addresses: dict[str, str], clock: Clock) -> None:
        self._shop, self._clock = shop, clock
        titles = {"web": "Page", "flower": "Flower"}
        self._addresses = "   ".join(f"{titles[name]}: {url}" for name, url in addresses.items())

    def say(self, voice: Voice, text: str) -> None:
        if voice == "scene":
            out.print()
        margin = f"{_minutes(self._clock.elapsed):>5}  " + ("" if voice == "scene" else "  ")
        margin += "Telegram: " if voice == "telegram" else ""
        print_hanging(Text(margin, "dim"), Text(text, _STYLES[voice]))

    @contextmanager
    def live(self) -> Iterator[None]:
        out.print(self._addresses)
        view = Live(console=out, get_renderable=self._view, refresh_per_second=3, transient=True)
        try:
            with view if out.is_interactive else nullcontext():
                yield
        finally:
            out.print("\nStopping the service...")

    def _view(self) -> Group:
        table = Table(box=None, pad_edge=False, expand=True, header_style="dim")
        table.add_column(no_wrap=True)
        table.add_column(ratio=1)
        for header in ("listings right", "writes", "429s"):
            table.add_column(header, justify="right", no_wrap=True)
        for title, right, listings, requests, throttled in self._shop.standings():
            bar = ProgressBar(listings, right, complete_style="yellow", finished_style="green")
            table.add_row(title, bar, f"{right:,} of {listings:,}", str(requests), str(throttled))
        elapsed, length = _minutes(self._clock.elapsed), _minutes(self._clock.seconds)
        clock = Rule(f"{elapsed} of {length}; Ctrl-C stops", style="dim")
        return Group("", clock, table, _programs(), Text(self._addresses, "dim"))


def _programs() -> Text:
    states = []
    for name, pid in sorted(processes.programs().items()):
        with suppress(psutil.Error):
            frozen = psutil.Process(pid).status() == psutil.STATUS_STOPPED
            states.append(Text(f"{name} FROZEN", "bold red") if frozen else Text(name, "green"))
    return Text("Running: ") + Text("  ").join(states)


def _minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
