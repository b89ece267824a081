"""Asks for the setting that would make a source readable."""

from app.cli.interview.asking import Asker, unquoted
from app.cli.interview.places import ask_login, ask_query
from app.errors import Problem
from app.settings.writing import Table
from app.setup.draft import WrongSettings
from app.sources.formats.wording import LONGEST_LIST, printable
from app.sources.read import LoginRefused, Mend, Unreadable

_QUESTIONS = {
    "encoding": "Which encoding is it in?",
    "sku": "Which column holds the SKU, as the marketplace's article has it?",
    "quantity": "Which column holds the quantity?",
    "warehouse": "Which column names the warehouse?",
    "sheet": "Which sheet holds the stock?",
    "items": "Which list holds the stock?",
}
_ENCODINGS = {"cp1251": "cp1251, as 1C and Excel save CSV", "utf-16": 'utf-16, or "Unicode text"'}


def ask_mend(ask: Asker, table: Table, problem: Problem) -> bool:
    """Says what is wrong, and puts what mends it into `table`. False if no setting does."""
    match problem:
        case LoginRefused():
            if table.keys() & {"token", "password"}:
                ask.complain(problem)
                if not ask.confirm("Try another login?", default=True):
                    return False
            ask_login(ask, table)
            return True
        case Unreadable(mend=Mend() as mend) if ask.interactive:
            ask.complain(Problem(problem.cause))
            table[mend.setting] = _ask_setting(ask, mend)
            return bool(table[mend.setting])
        case WrongSettings() if "query" in problem.settings:
            ask.complain(problem)
            table["query"] = ask_query(ask)
            return True
        case _:
            ask.complain(problem)
            return False


def _ask_setting(ask: Asker, mend: Mend) -> str:
    """Empty where the person would rather give another place."""
    if mend.setting == "query":
        return ask_query(ask)
    choices = list(filter(None, mend.choices))[:LONGEST_LIST]
    options = _ENCODINGS if mend.setting == "encoding" else {c: printable(c) for c in choices}
    if options:
        options = options | {"": "Something else"}
        if chosen := ask.choose("", _QUESTIONS[mend.setting], options, "cp1251"):
            return chosen
    return unquoted(ask.text("", f"The {mend.setting}'s name (Enter to give another place)", ""))
