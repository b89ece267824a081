"""Mirrors the config into the tables that plans are made from, and plans what it changes."""

import hashlib
import json
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from app.channels import open_channel
from app.db import jobs
from app.db.engine import BULK_SECONDS, Transaction, transaction
from app.db.jobs import CHANNEL_KINDS, Job
from app.errors import ConfigError
from app.ledger import doubt
from app.ledger.locks import lock_for_planning
from app.net import gates
from app.settings.channels import Rules, WarehouseSettings
from app.settings.model import Settings
from app.stock import catalogue, exceptions, leftovers, matching, plan, reservations, shelves

_MIRRORED = {"timezone", "sync", "sources", "channels", "aliases", "kits"}
_last_applied: Settings | None = None
_last_digested: tuple[Settings, str] | None = None


def apply(settings: Settings) -> None:
    """Costs one small query while nothing has changed."""
    global _last_applied
    with transaction(prepare=True) as db:
        applied = is_applied(db, settings)
    if not applied:
        _apply(settings, _whole_digest(settings))
    _last_applied = settings


def is_applied(db: Transaction, settings: Settings) -> bool:
    return bool(db.value("SELECT digest FROM applied_config") == _whole_digest(settings))


def apply_if_edited(settings: Settings) -> None:
    """Costs nothing while this process has the settings that it last applied."""
    if settings is not _last_applied:
        apply(settings)


def _apply(settings: Settings, digest: str) -> None:
    with transaction(BULK_SECONDS) as db:
        db.lock("config")
        if db.value("DELETE FROM applied_config RETURNING digest") != digest:
            _mirror(db, settings)
        db.run("INSERT INTO applied_config VALUES (:digest)", digest=digest)


def check_tables(settings: Settings) -> None:
    """Raises `ConfigError` if a table that the config names cannot be used."""
    for path in _tables(settings):
        exceptions.read(path)


def _mirror(db: Transaction, settings: Settings) -> None:
    sources = {*db.column("SELECT name FROM sources ORDER BY name FOR UPDATE"), *settings.sources}
    lock_for_planning(db, sources)
    for name in settings.sources:
        _mirror_source(db, settings, name)
    _mirror_recipes(db, settings)
    for name in settings.channels:
        _mirror_channel(db, settings, name)
    leftovers.mark_removed(db, settings)
    _mirror_jobs(db, settings)
    db.refresh_statistics("sources", "warehouses", "recipes", "exceptions")

    for name in settings.channels:
        matching.match_and_count(db, name)
    for name in settings.sources:
        shelves.review_warehouses(db, name)
        reservations.settle(db, settings, name)
    for name in sources:
        plan.plan_all(db, name)


def _mirror_source(db: Transaction, settings: Settings, name: str) -> None:
    # Read with other settings, the same bytes may give other figures, and be of another age.
    if db.run(
        """
        INSERT INTO sources (name, settings_digest) VALUES (:name, :digest)
        ON CONFLICT (name) DO UPDATE
        SET settings_digest = :digest, cursor = '{}', revision = sources.revision + 1
        WHERE sources.settings_digest <> :digest
        """,
        name=name,
        digest=_digest(settings.sources[name]),
    ):
        _start_afresh(db, Job("sync", name))


def _mirror_recipes(db: Transaction, settings: Settings) -> None:
    aliases = {offer: {sku: 1} for sku, offers in settings.aliases.items() for offer in offers}
    db.run("DELETE FROM recipes")
    db.run(
        """
        INSERT INTO recipes (item, sku, units)
        SELECT item.key, part.key, CAST(part.value AS int)
        FROM json_each(:recipes) AS item, json_each_text(item.value) AS part
        """,
        recipes=json.dumps({**aliases, **settings.kits}),
    )


def _mirror_channel(db: Transaction, settings: Settings, name: str) -> None:
    config = settings.channels[name]
    channel = open_channel(config, settings.timers)
    account = f"{config.kind}/{_digest([config.base_url, channel.account])}"
    known = db.value("SELECT account FROM channels WHERE name = :name", name=name) or account
    if not known.startswith(f"{config.kind}/"):
        leftovers.forget_channel(db, name)
    elif known != account:
        _doubt_account(db, name)
    if db.run(
        """
        INSERT INTO channels (name, account, settings_digest) VALUES (:name, :account, :digest)
        ON CONFLICT (name) DO UPDATE
        SET account = :account, settings_digest = :digest, warehouses_read_at = NULL
        WHERE channels.settings_digest <> :digest
        """,
        name=name,
        account=account,
        digest=_digest(config),
    ):
        _start_afresh(db, Job("catalogue", name))
    for warehouse in config.warehouses:
        _mirror_warehouse(db, name, warehouse, channel.limits.max_quantity)


def _doubt_account(db: Transaction, channel: str) -> None:
    """What another account, or the sandbox, confirmed says nothing of this one.

    Orders and holds stay, since it may be a typo; its first poll ends the orders that it lacks.
    """
    db.run("UPDATE warehouses SET route = NULL WHERE channel = :channel", channel=channel)
    doubt.adopt_afresh(db, channel)
    for kind in CHANNEL_KINDS:
        jobs.start_over(db, Job(kind, channel))


def _mirror_warehouse(
    db: Transaction, channel: str, config: WarehouseSettings, max_quantity: int
) -> None:
    this: dict[str, Any] = {"channel": channel, "id": config.id}
    was_live = db.value("SELECT live FROM warehouses WHERE channel = :channel AND id = :id", **this)
    fault = _mirror_exceptions(db, channel, config)
    live = config.mode == "live" and bool(was_live or not fault)
    columns = {
        **config.model_dump(include={"source", "last_units", "zero_unnamed", *Rules.model_fields}),
        "from_warehouses": config.from_,
        "live": live,
        "max_quantity": max_quantity,
        "exceptions_fault": fault,
        "removed_at": None,
    }
    db.run(
        f"""
        INSERT INTO warehouses (channel, id, {", ".join(columns)})
        VALUES (:channel, :id, {", ".join(f":{column}" for column in columns)})
        ON CONFLICT (channel, id) DO UPDATE
        SET {", ".join(f"{column} = excluded.{column}" for column in columns)}
        """,
        **this,
        **columns,
    )
    catalogue.open_listings(db, channel, config.id)
    if was_live is None:
        # Its open orders are older than the channel's last poll. The next one is a first.
        jobs.start_over(db, Job("orders", channel))
    elif live and not was_live:
        doubt.adopt_afresh(db, channel, config.id)  # Somebody else has been writing here.


def _mirror_exceptions(db: Transaction, channel: str, config: WarehouseSettings) -> str | None:
    try:
        table = exceptions.read(config.exceptions) if config.exceptions else {}
    except ConfigError as error:
        return str(error)
    this = {"channel": channel, "warehouse": config.id}
    db.run("DELETE FROM exceptions WHERE channel = :channel AND warehouse = :warehouse", **this)
    db.run(
        "INSERT INTO exceptions SELECT * FROM json_populate_recordset(NULL::exceptions, :rows)",
        rows=json.dumps([{**this, "item": sku, **vars(rules)} for sku, rules in table.items()]),
    )
    return None


def _mirror_jobs(db: Transaction, settings: Settings) -> None:
    wanted: dict[tuple[str, str], timedelta | None] = {
        ("sync", name): settings.interval_of(name) for name in settings.sources
    }
    for name, config in settings.channels.items():
        wanted["catalogue", name] = wanted["read_back", name] = None
        if config.orders:
            wanted["orders", name] = settings.sync.interval
    for (kind, name), interval in wanted.items():
        db.run(
            """
            INSERT INTO jobs (kind, name, interval) VALUES (:kind, :name, :interval)
            ON CONFLICT (kind, name) DO UPDATE SET interval = :interval
            """,
            kind=kind,
            name=name,
            interval=interval,
        )
    db.run("DELETE FROM jobs WHERE (kind, name) NOT IN :wanted", wanted=tuple(wanted))
    leftovers.forget_idle_gates(db)


def _start_afresh(db: Transaction, job: Job) -> None:
    """A new key or address is tried at once."""
    gates.reopen(db, job.name)
    jobs.request(db, job)


def _tables(settings: Settings) -> list[Path]:
    warehouses = (each for channel in settings.channels.values() for each in channel.warehouses)
    return sorted({each.exceptions for each in warehouses if each.exceptions})


def _file_version(path: Path) -> object:
    try:
        return path.stat().st_mtime_ns, path.stat().st_size
    except OSError:
        return None


def _whole_digest(settings: Settings) -> str:
    return _digest([_settings_digest(settings), *map(_file_version, _tables(settings))])


def _settings_digest(settings: Settings) -> str:
    global _last_digested
    if _last_digested is None or _last_digested[0] is not settings:
        _last_digested = settings, _digest(settings.model_dump(include=_MIRRORED))
    return _last_digested[1]


def _digest(value: object) -> str:
    def plain(part: object) -> object:
        if isinstance(part, BaseModel):
            return part.model_dump()
        return part.get_secret_value() if isinstance(part, SecretStr) else str(part)

    return hashlib.sha256(json.dumps(value, default=plain).encode()).hexdigest()
