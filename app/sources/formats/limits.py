"""How much is read. Each limit is above real use; past one, the whole read is refused."""

from app.sources.read import Unreadable

MB = 1024 * 1024

ROWS = 5_000_000
"""Figures in one read: a table with a column per warehouse counts each of them."""
COLUMNS = 1_000
WAREHOUSES = 10_000
FILE_BYTES = 1024 * MB
UNPACKED_BYTES = 2048 * MB
XLS_BYTES = 32 * MB
"""An xls workbook cannot be streamed."""
RECORD_BYTES = 4 * MB
"""One line, row, record or offer, which has to be held whole."""
WORKBOOK_TEXTS = 8_000_000
MERGES = 10_000_000
NAME_CHARACTERS = 255


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Unreadable(
            f"There are more than {limit:,} {what}, which is the limit. "
            "Export only the stock, or split it between several sources."
        )


def check_size(size_bytes: int, limit_bytes: int, what: str) -> None:
    if size_bytes > limit_bytes:
        raise Unreadable(
            f"{what} is larger than {limit_bytes // MB:,} MB, which is the limit. "
            "Export only the SKU, warehouse and quantity; CSV is the most compact."
        )
