"""Runs a command in this process, which saves a second each time."""

from typing import NamedTuple

from click.testing import CliRunner

from app.cli import stocksync
from app.errors import Problem


class Ran(NamedTuple):
    exit_code: int
    output: str


def command(*arguments, typed=()):
    """`typed` are its answers. A `Problem` ends it as it would end the real program."""
    result = CliRunner().invoke(
        stocksync,
        list(map(str, arguments)),
        input="".join(f"{line}\n" for line in typed),
        env={"COLUMNS": "1000"},
    )
    print(result.output)
    if isinstance(result.exception, Problem):
        return Ran(result.exception.exit_code, f"{result.output}{result.exception}")
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return Ran(result.exit_code, result.output)
