"""Asks where the stock is: its place, and its login or query."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import TypeAdapter, ValidationError

from app.cli.interview.asking import Asker, unquoted
from app.errors import ConfigError
from app.settings.environment import environment
from app.settings.values import LocalPath
from app.settings.writing import Key, Table

_MOYSKLAD = ("moysklad", "мойсклад", "мой склад")
_HOW = "It asks for a login. Of which kind?"


def ask_place(ask: Asker, folder: Path, sandbox: str | None) -> Table:
    """The start of a source's table. `folder` is the config's."""
    usual = sandbox and f"{sandbox}/wms/stock"
    typed = unquoted(ask.text("source", "Where is the stock", usual))
    named = re.fullmatch(r"\$\{(\w+)\}", typed)
    if named and not (typed := environment(named[1]) or ""):
        raise ConfigError(f"{named[1]} is not set. Export it, or put it in .env.")
    if typed.casefold() in _MOYSKLAD:
        table: Table = {"kind": "moysklad"}
        ask_login(ask, table)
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
        return {"kind": "sql", "url": _address(url, named), "query": ask_query(ask)}
    return {"kind": "http", "url": _address(typed, named)}


def looks_like_a_file(url: str) -> bool:
    return bool(re.search(r"\.(csv|tsv|txt|xlsx?|xml|yml)$", urlsplit(url).path, re.IGNORECASE))


def ask_query(ask: Asker) -> str:
    if not ask.interactive:
        return ask.text("query", "Which query gives the stock")
    ask.explain("Type a SELECT that gives sku and quantity. End it with ; or an empty line.")
    lines = [ask.text("query", "Query")]
    while lines[-1] and not lines[-1].endswith(";"):
        lines.append(ask.text("query", "  ...", ""))
    return "\n".join(lines).rstrip("; \n")


def ask_login(ask: Asker, table: Table) -> None:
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
