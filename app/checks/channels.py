"""Tries a channel's key and warehouses. It only reads."""

from collections import defaultdict
from copy import copy
from datetime import UTC, datetime, timedelta

from app.channels import open_channel
from app.channels.paging import first_pages
from app.channels.protocol import Channel, Finding, Lane, Warehouse, Warehouses
from app.checks.findings import Findings
from app.jobs.account import Account
from app.net.failures import TryAgain
from app.settings.channels import ChannelSettings
from app.settings.model import Settings
from app.sources.formats.wording import quoted

_MOST_PAGES = 100
_PATIENCE_SECONDS = 60
_LANES: dict[str, Lane] = {
    "warehouses": "catalogue",
    "key_expiry": "catalogue",
    "catalogue": "catalogue",
    "read_back": "read_back",
    "orders": "orders",
}


def gated(account: Account) -> Channel:
    """Its channel, with each read taking a permit from the gates that the service uses."""
    channel = copy(account.channel)
    for method, lane in _LANES.items():
        with_permit = account.gate(lane).call(patience_seconds=_PATIENCE_SECONDS)
        setattr(channel, method, with_permit(getattr(account.channel, method)))
    return channel


def account_of(config: ChannelSettings, channel: Channel) -> object:
    """Where neither the config nor the key names the account, the key stands for it."""
    key = config.token if config.kind == "wildberries" else config.api_key
    return key if channel.account.endswith(":") else channel.account


def by_account(settings: Settings) -> dict[str, list[str]]:
    """For each channel, all the channels on its account, itself among them."""
    accounts = defaultdict(list)
    for name, config in settings.channels.items():
        accounts[account_of(config, open_channel(config, settings.timers))].append(name)
    return {name: names for names in accounts.values() for name in names}


def list_warehouses(channel: Channel) -> Warehouses:
    """All of the account's. It is the first call made, so this is where a bad key shows."""
    found, whole = first_pages(channel.warehouses, pages=_MOST_PAGES)
    if not whole:
        raise TryAgain(f"{channel.title}'s list of warehouses does not come to an end.")
    return {warehouse.id: warehouse for warehouse in found}


def judge_key(title: str, expires_at: datetime | None, warn_ahead: timedelta) -> Finding:
    takes = f"{title} takes the key"
    if expires_at is None:
        return Finding("ok", f"{takes}.")
    left = expires_at - datetime.now(UTC)
    expiry = f"{takes}. It expires on {expires_at:%Y-%m-%d} (days left: {max(left.days, 0):,})."
    if left > warn_ahead:
        return Finding("ok", expiry)
    return Finding("warning", f"{expiry} Put a new one in .env; no restart is needed.")


def judge_warehouses(config: ChannelSettings, found: Warehouses) -> Findings:
    for wanted in config.warehouses:
        if (warehouse := found.get(wanted.id)) is None:
            known = ", ".join(map(label, found.values())) or "none"
            yield Finding("error", f"The account has no warehouse {wanted.id}. It has: {known}.")
        elif warehouse.problem:
            yield Finding("error", f"Warehouse {label(warehouse)}: {warehouse.problem}.")
        else:
            how = "is written to" if wanted.mode == "live" else "is only observed"
            yield Finding("ok", f"Warehouse {label(warehouse)} {how}.")
    configured = {wanted.id for wanted in config.warehouses}
    others = [label(each) for each in found.values() if each.id not in configured]
    if others and configured <= found.keys():
        yield Finding("ok", f"Not in the config, and left alone: {', '.join(others)}.")


def examine(channel: Channel, config: ChannelSettings, found: Warehouses) -> Findings:
    return channel.examine({w.id: found[w.id] for w in config.warehouses if w.id in found})


def label(warehouse: Warehouse) -> str:
    return f"{warehouse.id} {quoted(warehouse.name)}"
