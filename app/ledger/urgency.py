"""The order in which listings are sent. PostgreSQL works it out: see `app.db.tables.ledger`."""

from enum import IntEnum


class Urgency(IntEnum):
    SOLD_OUT = 0
    DECREASE = 1
    BACK_IN_STOCK = 2
    INCREASE = 3
    LOAD = 4  # Only being loaded or re-sent.
