"""What a person may ask for. Each is on record in `actions`, and needs no running service."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from app.db import actions, jobs
from app.db.engine import BULK_SECONDS, Transaction, transaction
from app.db.jobs import Job
from app.errors import ConfigError, Problem
from app.ledger.locks import lock_for_planning
from app.settings.faults import nearest
from app.settings.model import Settings
from app.settings.values import write_duration
from app.stock import configuration, holds, intake, orders, reservations
from app.stock.holds import Hold
from app.stock.names import near_misses, resolve

_NAMES_SHOWN = 10

Unknown = Mapping[str, Sequence[str]]
"""Names that nothing goes by, each with its near misses."""


@dataclass(frozen=True)
class Held:
    names: int
    """How many SKUs; 0 where whole warehouses are held."""
    zeroed: int
    """Listings whose desired figure went to zero."""
    unknown: Unknown
    unchecked: bool
    """A source has not been read yet, so names were taken on trust."""
    unwritten: list[str]
    """The channels concerned that are paused or observed, where no zero is sent."""


@dataclass(frozen=True)
class Released:
    holds: int
    orders: int
    remaining: list[Hold]
    """Holds that still cover what was named, being wider than what was asked."""
    unknown: Unknown


def approve(settings: Settings, source: str | None = None, *, who: str) -> dict[str, int]:
    """Let through what the guards hold. Returns the rows by source, where there were any."""
    approved = {}
    for name in _chosen("source", source, settings.sources):
        with _acting(settings) as db:
            if rows := intake.approve(db, name):
                reservations.settle(db, settings, name)
                actions.record(db, who, f"approve {name} ({rows:,} rows)")
                approved[name] = rows
    return approved


def hold(
    settings: Settings,
    names: Collection[str] | None,
    *,
    channel: str | None = None,
    warehouse: int | None = None,
    duration: timedelta | None = None,
    who: str,
) -> Held:
    """Keep listings at zero; None stands for all names, channels or warehouses.

    One wrong name in a list does not leave the rest on sale: it is returned among `unknown`.
    Raises `Problem` if no name is known.
    """
    _check_place(settings, channel, warehouse)
    with _acting(settings) as db:
        unread = db.value(
            "SELECT bool_or(as_of IS NULL) FROM sources WHERE name IN :sources",
            sources=tuple(settings.sources),
        )
        items, unknown = _look_up(db, names, trusted=(names or ()) if unread else ())
        zeroed = holds.place(db, items, channel=channel, warehouse=warehouse, duration=duration)
        actions.record(db, who, _command("hold", items, channel, warehouse, duration))
        unwritten = db.column(
            """
            SELECT DISTINCT channel FROM warehouses JOIN channels ON channels.name = channel
            WHERE channel = coalesce(:channel, channel) AND id = coalesce(:warehouse, id)
              AND removed_at IS NULL AND (NOT live OR paused_at IS NOT NULL) ORDER BY channel
            """,
            channel=channel,
            warehouse=warehouse,
        )
    return Held(len(items or ()), zeroed, unknown, bool(unread and items), unwritten)


def release(
    settings: Settings,
    names: Collection[str] | None = None,
    *,
    channel: str | None = None,
    warehouse: int | None = None,
    order: str | None = None,
    who: str,
) -> Released:
    """End the holds within these bounds, and free orders cancelled for lack of the named SKUs.

    With `order`, free that one order and nothing else. Raises `Problem` if it holds nothing.
    """
    with _acting(settings) as db:
        # What was held may have left the config since.
        _check_place(settings, channel, warehouse, also=_remembered_places(db))
        lock_for_planning(db, {*settings.sources, *db.column("SELECT source FROM warehouses")})
        if order is not None:
            if not orders.release_order(db, order, channel=channel, warehouse=warehouse):
                raise Problem(
                    f'No order "{order}" holds any stock. '
                    "To see the orders that hold a SKU: stocksync explain SKU"
                )
            released, names = Released(0, 1, [], {}), [f"--order {order}"]
        else:
            released = _release_names(db, names, channel, warehouse)
        for source in settings.sources if released.orders else ():
            reservations.settle(db, settings, source)
        if released.holds or released.orders:
            actions.record(db, who, _command("release", names, channel, warehouse))
    return released


def pause(settings: Settings, channel: str | None = None, *, who: str) -> list[str]:
    """Stop writing to a channel, or to all. Returns those that were not paused before."""
    return _set_paused(settings, channel, who, paused=True)


def resume(settings: Settings, channel: str | None = None, *, who: str) -> list[str]:
    """Returns the channels that were paused."""
    return _set_paused(settings, channel, who, paused=False)


def is_attended() -> bool:
    """Whether a worker has lately been at work, and so will send what was asked for."""
    with transaction() as db:
        return bool(
            db.value(
                """
                SELECT count(*) FROM heartbeats
                WHERE role = 'worker' AND stopped_at IS NULL AND worked_at > now() - interval '2m'
                """
            )
        )


def describe_unknown(unknown: Unknown) -> str:
    lines = [
        f'No source or channel knows "{name}".'
        + (' Did you mean "{}"?'.format('" or "'.join(near)) if near else "")
        for name, near in list(unknown.items())[:_NAMES_SHOWN]
    ]
    if len(unknown) > _NAMES_SHOWN:
        lines.append(f"Nor {len(unknown) - _NAMES_SHOWN:,} more names.")
    return "\n".join(lines)


def _release_names(
    db: Transaction, names: Collection[str] | None, channel: str | None, warehouse: int | None
) -> Released:
    on_hold = [each.name for each in holds.covering(db, names or ()) if each.name]
    items, unknown = _look_up(db, names, trusted=on_hold)
    ended = holds.end(db, items, channel=channel, warehouse=warehouse)
    freed = items and orders.release_shortages(db, items, channel=channel, warehouse=warehouse)
    parts = db.column(
        "SELECT sku FROM recipes WHERE item = ANY(CAST(:items AS text[]))", items=items or []
    )
    remaining = [
        each
        for each in holds.covering(db, [*(items or ()), *parts])
        if each.reaches(channel, warehouse)
    ]
    return Released(ended, freed or 0, remaining, unknown)


def _set_paused(settings: Settings, channel: str | None, who: str, *, paused: bool) -> list[str]:
    chosen = _chosen("channel", channel, settings.channels)
    with _acting(settings) as db:
        changed = db.column(
            """
            UPDATE channels SET paused_at = CASE WHEN :paused THEN now() END
            WHERE name = ANY(:chosen) AND (paused_at IS NULL) = :paused RETURNING name
            """,
            chosen=chosen,
            paused=paused,
        )
        for name in changed:
            actions.record(db, who, f"{'pause' if paused else 'resume'} {name}")
            if not paused:
                # A channel is paused so that someone else can write to it.
                jobs.request(db, Job("read_back", name))
    return sorted(changed)


@contextmanager
def _acting(settings: Settings) -> Iterator[Transaction]:
    configuration.apply(settings)
    with transaction(BULK_SECONDS) as db:
        yield db


def _look_up(
    db: Transaction, names: Collection[str] | None, *, trusted: Collection[str]
) -> tuple[list[str] | None, Unknown]:
    if names is None:
        return None, {}
    if not names:
        raise Problem("No SKU was named.")
    found = {name: {name} for name in trusted} | resolve(db, names)
    unknown = near_misses(db, [name for name in names if name not in found])
    if not (items := {item for name in names for item in found.get(name, ())}):
        raise Problem(describe_unknown(unknown))
    return sorted(items), unknown


def _remembered_places(db: Transaction) -> list[tuple[str, int]]:
    rows = db.all("SELECT channel, id FROM warehouses UNION SELECT channel, warehouse FROM holds")
    return [(channel, warehouse) for channel, warehouse in rows]


def _check_place(
    settings: Settings,
    channel: str | None,
    warehouse: int | None,
    also: Iterable[tuple[str, int]] = (),
) -> None:
    places = {(name, w.id) for name, each in settings.channels.items() for w in each.warehouses}
    places.update(also)
    _chosen("channel", channel, {name for name, _ in places if name})
    if warehouse is not None:
        ids = {str(id) for name, id in places if id and channel in (None, name)}
        _chosen("warehouse", str(warehouse), ids)


def _chosen(kind: str, name: str | None, known: Collection[str]) -> list[str]:
    """The one named, or all."""
    if name is None:
        return sorted(known)
    if name in known:
        return [name]
    hint = f' Did you mean "{meant}"?' if (meant := nearest(name, known)) else ""
    raise ConfigError(f'There is no {kind} "{name}", only: {", ".join(sorted(known))}.{hint}')


def _command(
    verb: str,
    names: Collection[str] | None,
    channel: str | None,
    warehouse: int | None,
    duration: timedelta | None = None,
) -> str:
    shown = ", ".join(list(names)[:_NAMES_SHOWN]) if names else "--all"
    if names and len(names) > _NAMES_SHOWN:
        shown += f" (+{len(names) - _NAMES_SHOWN:,})"
    length = write_duration(duration) if duration else None
    options = {"channel": channel, "warehouse": warehouse, "for": length}
    return " ".join([verb, shown, *(f"--{key} {value}" for key, value in options.items() if value)])
