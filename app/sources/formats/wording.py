"""The parts that the readers' messages share."""

from collections.abc import Iterable

from app.sources.read import Skipped, Unreadable

_LONGEST_QUOTE = 80
LONGEST_LIST = 40


def printable(text: str) -> str:
    """A user's text, short and safe to print or store."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_LONGEST_QUOTE])
    return f"{shown}…" if len(text) > _LONGEST_QUOTE else shown


def quoted(text: str) -> str:
    return f'"{printable(text)}"'


def listed(texts: Iterable[str]) -> str:
    every = [text for text in texts if text]
    rest = f" and {len(every) - LONGEST_LIST} more" if len(every) > LONGEST_LIST else ""
    return (", ".join(map(quoted, every[:LONGEST_LIST])) or "none") + rest


def skipped_row(row: Skipped) -> str:
    return f"{row.place}{f', {quoted(row.sku)}' if row.sku else ''}: {row.reason}"


def setting(name: str, value: str) -> str:
    """Both ways to say it: to `stocksync read`, and in the config."""
    return f"--{name} {quoted(value)}, or {name} = {quoted(value)} under [sources.NAME]"


def truncated(what: str, detail: str) -> Unreadable:
    return Unreadable(
        f"The {what} is truncated or damaged: {detail}. "
        "If it is still being written, wait; otherwise export it again."
    )
