"""Shorthands for the columns that the tables are made of."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Identity,
    Index,
    Integer,
    MetaData,
    Text,
    TextClause,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

metadata = MetaData()

# Names are compared byte for byte, which is also much the fastest way.
NAME = Text(collation="C")
NAMES = ARRAY(NAME)
MOMENT = DateTime(timezone=True)


def serial() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def key(name: str, kind: Any = NAME) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def required(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    server_default = text(default) if default else None
    return Column(name, kind, nullable=False, server_default=server_default)


def stamp(name: str) -> Column[Any]:
    return required(name, MOMENT, "now()")


def flag(name: str, default: bool = False) -> Column[Any]:
    return required(name, Boolean, str(default).lower())


def counter(name: str) -> Column[Any]:
    return required(name, Integer, "0")


def document(name: str, empty: str = "{}") -> Column[Any]:
    return required(name, JSONB, f"'{empty}'")


def partial_index(name: str, *columns: str | TextClause, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, postgresql_where=text(where), unique=unique)
