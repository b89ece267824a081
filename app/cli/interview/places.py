"""Asks where the stock is, and for whatever else it takes to read it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import TypeAdapter, ValidationError

from app.cli.interview.asking import Asker, unquoted
from app.errors import ConfigError, Problem
from app.settings.environment import environment
from app.settings.values import LocalPath
from app.settings.writing import Key, Table

_MOYSKLAD = ("moysklad", "мойсклад", "мой склад")
_HOW = "It asks for a login. Of which kind?"
_QUESTIONS = {
    "encoding": "Which encoding is it in?",
    "sku": "Which column holds the SKU, as the marketplace's article has it?",
    "quantity": "Which column holds the quantity?",
    "warehouse": "Which column names the warehouse?",
    "sheet": "Which sheet holds the stock?",
    "items": "Which list holds the stock?",
}
_ENCODINGS = {"cp1251": "cp1251, as 1C and Excel save CSV", "utf-16": 'utf-16, or "Unicode text"'}

# The readers' messages name the setting that mends them, and list the values that it can take.
_MEND = re.compile(r'[^.\n]* with (?:--(\w+) ".*?", or \w+|(items)) = ".*?" under \[sources.NAME\]')
_CHOICES = re.compile(
    r'(?:headers[^"]* are|sheets are|lists are|stock table:) (".*?")(?:\.| and)\s'
)
_WANTS_LOGIN = re.compile(r"source's token|new token|login: .*(password|Login failed).*\. Check")
_WANTS_QUERY = re.compile(r"source's query|Write a SELECT|^query:")


def ask_place(ask: Asker, folder: Path, sandbox: str | None) -> Table:
    """The start of a source's table. `folder` is the config's."""
    usual = sandbox and f"{sandbox}/wms/stock"
    typed = unquoted(ask.text("source", "Where is the stock", usual))
    named = re.fullmatch(r"\$\{(\w+)\}", typed)
    if named and not (typed := environment(named[1]) or ""):
        raise ConfigError(f"{named[1]} is not set. Export it, or put it in .env.")
    if typed.casefold() in _MOYSKLAD:
        table: Table = {"kind": "moysklad"}
        _ask_login(ask, table)
        return table | ({"base_url": f"{sandbox}/api/remap/1.2"} if sandbox else {})
    scheme, is_address, rest = typed.partition("://")
    if not is_address or scheme == "file":
        return {"kind": "file", "path": _path(unquote(rest) if is_address else typed, folder)}
    if scheme.lower() in ("ftp", "ftps", "sftp", "smb"):
        raise ConfigError(f"{scheme}:// cannot be read. Mount that folder, and give the path.")
    if not scheme.lower().startswith("http"):
        url = typed
        if scheme.startswith("sqlite"):
            url = f"{scheme}:///{_path(rest.removeprefix('/'), folder)}"
        return {"kind": "sql", "url": _address(url, named), "query": _ask_query(ask)}
    return {"kind": "http", "url": _address(typed, named)}


def looks_like_a_file(url: str) -> bool:
    return bool(re.search(r"\.(csv|tsv|txt|xlsx?|xml|yml)$", urlsplit(url).path, re.IGNORECASE))


def _ask_query(ask: Asker) -> str:
    if not ask.interactive:
        return ask.text("query", "Which query gives the stock")
    ask.explain("Type a SELECT that gives sku and quantity. End it with ; or an empty line.")
    lines = [ask.text("query", "Query")]
    while lines[-1] and not lines[-1].endswith(";"):
        lines.append(ask.text("query", "  ...", ""))
    return "\n".join(lines).rstrip("; \n")


def mend(ask: Asker, table: Table, problem: Problem) -> bool:
    """Says what is wrong, and asks for the setting that mends it. False if no setting does."""
    cause = str(problem)
    if _WANTS_LOGIN.search(cause):
        if table.keys() & {"token", "password"}:
            ask.complain(problem)
            if not ask.confirm("Try another login?", default=True):
                return False
        _ask_login(ask, table)
        return True
    if ask.interactive and (found := _MEND.search(cause)):
        ask.complain(Problem(cause[: found.start()].strip()))
        setting = found[1] or found[2]
        table[setting] = _ask_setting(ask, setting, cause)
        return bool(table[setting])
    ask.complain(problem)
    if _WANTS_QUERY.search(cause):
        table["query"] = _ask_query(ask)
        return True
    return False


def _ask_login(ask: Asker, table: Table) -> None:
    for name in ("token", "user", "password"):
        table.pop(name, None)
    ways = {"token": "With a token", "password": "With a user and a password"}
    if table["kind"] == "moysklad":
        table["token"] = ask.key("MOYSKLAD_TOKEN", "MoySklad's token")
    elif table["kind"] == "sql":
        table["password"] = ask.key("SOURCE_PASSWORD", "The database's password")
    elif (user := ask.given("user")) or ask.choose("", _HOW, ways, "token") == "password":
        table["user"] = user or ask.text("user", "User")
        table["password"] = ask.key("SOURCE_PASSWORD", "The source's password")
    else:
        table["token"] = ask.key("SOURCE_TOKEN", "The source's token")


def _ask_setting(ask: Asker, setting: str, cause: str) -> str:
    options = _ENCODINGS if setting == "encoding" else {}
    if listed := _CHOICES.search(f"{cause}\n"):
        options = {name: name for name in listed[1][1:-1].split('", "')}
    if options:
        options = options | {"": "Something else"}
        if chosen := ask.choose("", _QUESTIONS[setting], options, "cp1251"):
            return chosen
    return unquoted(ask.text("", f"The {setting}'s name (Enter to give another place)", ""))


def _path(typed: str, folder: Path) -> str:
    """Typed from the working folder, and written from the config's."""
    try:
        # A terminal escapes the spaces and brackets of a file that is dropped on it.
        path = TypeAdapter(LocalPath).validate_python(re.sub(r"\\([ ()&'])", r"\1", typed))
    except ValidationError as error:
        raise ConfigError(f"That {error.errors()[0]['ctx']['error']}.") from None
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _address(url: str, named: re.Match[str] | None) -> str | Key:
    """One with a password, a query or a long opaque part may be a key in itself."""
    if named or re.search(r"://[^/]*:[^/]*@|\?|/[\w-]{24,}", url):
        return Key(named[1] if named else "SOURCE_URL", url)
    return url
