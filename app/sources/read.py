"""What a source said, whatever its kind or format."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, repeat
from typing import Any, Literal, NamedTuple

from app.errors import Problem
from app.net.failures import AccountRefused

Row = tuple[str, str, int | None]
"""Warehouse ("" where the source has none), SKU, and a quantity from 0 to 2**62 or unknown."""

Block = tuple[str, Mapping[str, int | None]]
"""A warehouse, and the quantities of some of its SKUs."""

Cursor = dict[str, Any]
"""What a source remembers of its last stored read, as plain JSON."""

Coverage = Literal["full", "changes", "unchanged"]


class Mend(NamedTuple):
    """The setting of a source that would make it readable."""

    setting: str
    advice: str
    """How to set it, as a sentence."""
    choices: Sequence[str] = ()
    """The values that it can take, where the source shows them."""


class Unreadable(Problem):
    """The source answered, but not with stock that can be trusted. Asking again will not help."""

    def __init__(self, cause: str, mend: Mend | None = None) -> None:
        gap = "\n" if "\n" in cause else " "
        super().__init__(f"{cause}{gap}{mend.advice}" if mend else cause)
        self.cause, self.mend = cause, mend


class LoginRefused(AccountRefused):
    """The source wants a token or a password, or another one."""


class Skipped(NamedTuple):
    place: str
    """Where it stands, such as "row 12"."""
    sku: str | None
    reason: str


@dataclass(frozen=True)
class Blocks:
    """Rows in a form that can be compared without making each of them."""

    blocks: Iterable[Block]

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(
            zip(repeat(warehouse), block, block.values()) for warehouse, block in self.blocks
        )


@dataclass(frozen=True)
class Read:
    """Checked to its end before it is handed over, so going through `rows` cannot fail."""

    as_of: datetime
    coverage: Coverage
    rows: Iterable[Row] = ()
    """Each warehouse and SKU once."""
    skipped: Sequence[Skipped] = ()
    """The first of the skipped rows."""
    skipped_count: int = 0
    cursor: Cursor = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    """The headers taken for `sku`, `quantity` and `warehouse`."""
    free_stock: bool = False
    """Whether the quantity's header says that orders are already taken off."""

    def known_rows(self) -> Iterator[tuple[str, str, int]]:
        return ((place, sku, figure) for place, sku, figure in self.rows if figure is not None)
