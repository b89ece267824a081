"""Options that several commands take."""

from collections.abc import Callable

import click

Command = Callable[..., None]
Option = Callable[[Command], Command]


def together(*options: Option) -> Option:
    """One decorator for them all, which --help lists in this order."""

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


columns = together(
    click.option("--sku", metavar="COL", help="The column that names the goods."),
    click.option("--quantity", metavar="COL", help="The column that holds the figure."),
    click.option("--warehouse", metavar="COL", help="The column that names the warehouse."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="Of a text that is not UTF-8, such as cp1251."),
)
