"""Asks for each marketplace's key, and for the warehouses to keep in sync."""

import re
from itertools import count
from typing import NamedTuple

from app.channels import open_channel
from app.channels.protocol import Channel, Warehouse, Warehouses
from app.checks import channels
from app.cli.findings import print_finding
from app.cli.interview.asking import Asker
from app.cli.interview.source import Source, ask_shelves, given_shelves
from app.cli.output import busy
from app.errors import ConfigError, Problem
from app.settings.alerts import Health
from app.settings.channels import (
    ChannelSettings,
    OzonSettings,
    WildberriesSettings,
    YandexMarketSettings,
)
from app.settings.timers import Timers
from app.settings.writing import Table
from app.setup.draft import Draft


class _Marketplace(NamedTuple):
    title: str
    name: str
    model: type[ChannelSettings]
    fields: dict[str, str]
    """Each setting of its key, and what the seller's account calls it."""
    rights: str


_MARKETPLACES = {
    "ozon": _Marketplace(
        "Ozon",
        "ozon",
        OzonSettings,
        {"client_id": "Client-Id", "api_key": "Api-Key"},
        "The key needs the roles Product, Warehouse and Posting FBS, or Admin.",
    ),
    "wildberries": _Marketplace(
        "Wildberries",
        "wb",
        WildberriesSettings,
        {"token": "API token"},
        "The token needs the categories Marketplace and Content, and must not be read-only.",
    ),
    "yandex_market": _Marketplace(
        "Yandex Market",
        "yandex",
        YandexMarketSettings,
        {"api_key": "Api-Key"},
        "The key must be allowed to manage offers and cards, and to read orders.",
    ),
}
_DONE = "done"


def ask_channels(ask: Asker, draft: Draft, source: Source, sandbox: str | None) -> None:
    ask.topic("The marketplaces")
    draft.tables["channels"] = {}
    accounts = _Accounts(ask, draft, source, sandbox)
    for given in ask.given("channel") or ():
        accounts.add(*_parse_flag(given))
    if not (ask.interactive or draft.tables["channels"]):
        raise ConfigError(f"Name a marketplace with --channel: {', '.join(_MARKETPLACES)}.")
    titles = {kind: each.title for kind, each in _MARKETPLACES.items()}
    while ask.interactive:
        if not draft.tables["channels"]:
            kind = ask.choose("", "Where do you sell? You can add more next.", titles, "ozon")
        else:
            kind = ask.choose("", "Another account?", titles | {_DONE: "No, that is all"}, _DONE)
        if kind == _DONE:
            return
        accounts.add(kind, [])


def _parse_flag(given: str) -> tuple[str, list[int]]:
    kind, _, ids = given.partition(":")
    if kind not in _MARKETPLACES or not re.fullmatch(r"(\d{1,18}(,|$))*", ids):
        raise ConfigError(
            f"--channel is one of {', '.join(_MARKETPLACES)}, "
            "perhaps with its warehouses, like ozon:1001,1002."
        )
    return kind, list(dict.fromkeys(map(int, filter(None, ids.split(",")))))


class _Accounts:
    def __init__(self, ask: Asker, draft: Draft, source: Source, sandbox: str | None) -> None:
        self._ask, self._draft, self._source = ask, draft, source
        self._address = {"base_url": sandbox} if sandbox else {}
        self._shelves = given_shelves(ask, source)
        self._added: dict[object, str] = {}

    def add(self, kind: str, ids: list[int]) -> None:
        """Asks until the account works, or the person gives it up."""
        marketplace, taken = _MARKETPLACES[kind], self._draft.tables["channels"]
        names = (f"{marketplace.name}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if name not in taken)
        self._ask.explain(marketplace.rights)
        while name not in taken:
            try:
                taken[name] = self._table(kind, name, ids)
            except Problem as problem:
                self._ask.complain(problem)
                if not self._ask.confirm(f"Try {marketplace.title} again?", default=True):
                    return
                ids = []

    def _table(self, kind: str, name: str, ids: list[int]) -> Table:
        marketplace = _MARKETPLACES[kind]
        table: Table = {"kind": kind}
        for field, called in marketplace.fields.items():
            question = f"{called} of {marketplace.title}"
            variable = f"{name}_{field}".upper()
            table[field] = self._ask.key(variable, question, hidden=field != "client_id")
        table |= self._address

        # The settings need a warehouse, and listing the account's does not look at it.
        config, channel = self._open(table | {"warehouses": [{"id": 1, "source": "any"}]})
        account = channels.account_of(config, channel)
        if account in self._added:
            raise ConfigError(f'That is the account of channel "{self._added[account]}" again.')
        with busy(f"Asking {marketplace.title}"):
            found, expires_at = channels.list_warehouses(channel), channel.key_expiry()
        print_finding(channels.judge_key(marketplace.title, expires_at, Health().key_expiry))
        self._draft.keep_keys(table)

        chosen = self._choose(found, kind, ids)
        table["warehouses"] = [{"id": each.id, "source": self._source.name} for each in chosen]
        self._examine(table)
        for warehouse, entry in zip(chosen, table["warehouses"], strict=True):
            target = f"warehouse {channels.label(warehouse)}"
            if shelves := self._shelves or ask_shelves(self._ask, self._source, target):
                entry["from"] = shelves
        self._added[account] = name
        return table

    def _open(self, table: Table) -> tuple[ChannelSettings, Channel]:
        config = self._draft.parse(_MARKETPLACES[table["kind"]].model, table)
        return config, open_channel(config, Timers())

    def _choose(self, found: Warehouses, kind: str, ids: list[int]) -> list[Warehouse]:
        options = {
            str(id): channels.label(each) + (f" ({each.problem})" if each.problem else "")
            for id, each in found.items()
        }
        has = f"The account's warehouses are: {', '.join(options.values())}."
        if not found:
            raise Problem("The account has no warehouse of your own (FBS). Make one there first.")
        if unknown := [id for id in ids if id not in found]:
            raise ConfigError(f"There is no warehouse {unknown[0]}. {has}")
        if not ids and self._ask.interactive:
            only = next(iter(options)) if len(options) == 1 else ""
            ids = [*map(int, self._ask.choose_some("Which warehouses to sync?", options, only))]
        if not ids and len(found) > 1:
            raise ConfigError(f"{has} Choose like --channel {kind}:{next(iter(found))}.")
        return [found[id] for id in ids or found]

    def _examine(self, table: Table) -> None:
        config, channel = self._open(table)
        with busy(f"Trying what the key may do on {channel.title}"):
            # Listed again, since a warehouse's problem may lie in which others were chosen.
            found = channels.list_warehouses(channel)
            findings = [
                *(f for f in channels.judge_warehouses(config, found) if f.level != "ok"),
                *channels.examine(channel, config, found),
            ]
        if errors := [finding.message for finding in findings if finding.level == "error"]:
            raise Problem("\n".join(errors))
        for finding in findings:
            print_finding(finding)
