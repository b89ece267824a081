"""Channels and their warehouses. Whatever lanes a fault strikes, it is one condition."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from app.alerts.retelling import retold
from app.alerts.wording import _
from app.db.engine import Record
from app.health.checks import phrases
from app.health.facts import Facts
from app.health.kinds import Condition, lines

_LANES = ("write", "orders", "catalogue", "read_back")


class Trouble(NamedTuple):
    lane: str
    cause: str | None
    """Of its gate's closing; None while that is open."""
    error: str
    since: datetime
    vital: bool
    """Without this lane, stock goes wrong."""


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    for channel in facts.channels:
        troubles = list(_troubles(facts, channel))
        yield from _outage(facts, channel.name, [t for t in troubles if t.cause != "throttled"])
        yield from _throttled(facts, channel.name, [t for t in troubles if t.cause == "throttled"])
        yield from _key_expiring(facts, channel, troubles)
        yield from _nothing_matches(facts, channel)
    for warehouse in facts.warehouses:
        yield from _removed(warehouse) if warehouse.removed_at else _faulty(facts, warehouse)


def _troubles(facts: Facts, channel: Record) -> Iterator[Trouble]:
    jobs = {job.kind: job for job in facts.jobs if job.name == channel.name}
    for lane in _LANES:
        gate, job = facts.gates.get((channel.name, lane)), jobs.get(lane)
        vital = lane in ("write", "orders") or (lane == "catalogue" and channel.listed_skus is None)
        if gate and gate.cause:
            # With nothing to send, no call will come to open it.
            idle = lane == "write" and not facts.total(channel.name, "waiting")
            if not idle or gate.blocked_until > facts.now:
                yield Trouble(lane, gate.cause, gate.reason, gate.closed_since, vital)
        elif job and job.error and not _past_its_429(job, gate):
            yield Trouble(lane, None, job.error, job.failing_since, vital)


def _past_its_429(job: Record, gate: Record) -> bool:
    """Its gate has let it through again, and its error stands only until this run ends."""
    return bool(job.running and gate and gate.throttled_at and not gate.failures)


def _consequences(facts: Facts, name: str, troubles: list[Trouble]) -> str:
    lanes = {each.lane for each in troubles}
    return lines(
        _("Its stock is not being updated.") if "write" in lanes else None,
        _("Its new orders are not seen, so its stock can only be lowered.")
        if "orders" in lanes
        else None,
        _("New offers are not picked up.") if "catalogue" in lanes else None,
        _("Edits made on the marketplace go unnoticed.") if "read_back" in lanes else None,
        phrases.backlog(facts, name),
        phrases.letters(facts, name),
    )


def _steps(troubles: list[Trouble]) -> str:
    return ", ".join(phrases.step(each.lane) for each in troubles)


def _outage(facts: Facts, name: str, troubles: list[Trouble]) -> Iterator[Condition]:
    if not troubles:
        return
    refusal = next((each for each in troubles if each.cause == "refused"), None)
    lasting = [
        each
        for each in troubles
        if each.cause or facts.age(each.since, facts.workers_since) >= facts.limits.failing_for
    ]
    error = retold((refusal or troubles[0]).error, 800)
    fields = {"name": name, "steps": _steps(troubles), "error": error}
    yield Condition(
        "channel_refused" if refusal else "channel_failing",
        name,
        lines(
            _('Channel "{name}" is refused ({steps}): {error}', **fields)
            if refusal
            else _('Channel "{name}" is failing ({steps}): {error}', **fields),
            _consequences(facts, name, troubles),
            _("Mend the key or the account, then run: stocksync check")
            if refusal
            else _(
                "It is retried automatically. If this lasts, check this machine's network "
                "and whether the marketplace is up, then run: stocksync check"
            ),
        ),
        at_risk=any(each.vital for each in lasting),
        spoils_sync=True,
        # The last lane to recover from a refusal is no new problem.
        pending=not lasting or (not refusal and ("channel_refused", name) in facts.open_conditions),
        raised=bool(phrases.letters(facts, name)),
    )


def _throttled(facts: Facts, name: str, troubles: list[Trouble]) -> Iterator[Condition]:
    gates = {lane: gate for lane in _LANES if (gate := facts.gates.get((name, lane)))}
    lately = [
        lane
        for lane, gate in gates.items()
        if facts.age(gate.throttled_at) < facts.limits.remember_for
    ]
    if troubles:
        until = max(facts.now, *(gates[each.lane].blocked_until for each in troubles))
        message = lines(
            _(
                'Channel "{name}" got HTTP 429 ({steps}): {error}',
                name=name,
                steps=_steps(troubles),
                error=retold(troubles[0].error),
            ),
            _consequences(facts, name, troubles),
            _(
                "The next try is in {time}. For the latest: stocksync status",
                time=until - facts.now,
            ),
        )
        long = any(t.vital and until - t.since > facts.limits.sell_out_waiting for t in troubles)
        yield Condition("throttled", name, message, at_risk=long, spoils_sync=True)
    elif lately:
        steps = ", ".join(map(phrases.step, lately))
        message = lines(
            _('Channel "{name}" got HTTP 429 ({steps}).', name=name, steps=steps),
            _("It answers again, and nothing is lost."),
            _("If another program uses this account, lower requests_per_minute."),
        )
        yield Condition("throttled", name, message, notice=True)


def _key_expiring(facts: Facts, channel: Record, troubles: list[Trouble]) -> Iterator[Condition]:
    if channel.key_expires_at and channel.key_expires_at - facts.now < facts.limits.key_expiry:
        day = channel.key_expires_at.astimezone(facts.settings.timezone)
        yield Condition(
            "key_expiring",
            channel.name,
            lines(
                _(
                    'The key of channel "{name}" expires on {day}.',
                    name=channel.name,
                    day=f"{day:%Y-%m-%d %H:%M}",
                ),
                _("Its stock will not be updated after that."),
                _("Put a new key in the config or .env, then run: stocksync check"),
            ),
            notice=True,
            folded=any(each.cause == "refused" for each in troubles),
        )


def _nothing_matches(facts: Facts, channel: Record) -> Iterator[Condition]:
    if channel.listed_skus == 0 and channel.unlisted_skus:
        yield Condition(
            "nothing_matches",
            channel.name,
            lines(
                _(
                    'Channel "{name}" lists none of the SKUs of its source ({count}).',
                    name=channel.name,
                    count=channel.unlisted_skus,
                ),
                _("Its stock is not being updated."),
                _("The wrong column may be read as the SKU. For near misses: stocksync report"),
            ),
            at_risk=True,
            spoils_sync=True,
        )


def _faulty(facts: Facts, warehouse: Record) -> Iterator[Condition]:
    missing = _("the account has no such warehouse") if warehouse.missing else None
    stopping = [missing, warehouse.refusal, warehouse.fault]
    faults = list(filter(None, [*stopping, warehouse.problem, warehouse.exceptions_fault]))
    if not faults or warehouse.channel not in facts.settings.channels:
        return
    configured = facts.settings.channels[warehouse.channel].warehouses
    meant_live = any(each.id == warehouse.id and each.mode == "live" for each in configured)
    at_risk = meant_live and (any(stopping) or not warehouse.live)
    yield Condition(
        "warehouse_fault",
        f"{warehouse.channel}/{warehouse.id}",
        lines(
            _(
                'Channel "{name}", warehouse {id}: {error}',
                name=warehouse.channel,
                id=str(warehouse.id),
                error=retold("; ".join(faults), 800),
            ),
            _("Its stock is not kept in sync. Other warehouses are not affected.")
            if at_risk
            else _("Syncing goes on as before."),
            _("Mend it in the config or the seller's account, then run: stocksync check"),
        ),
        at_risk=at_risk,
        spoils_sync=True,
    )


def _removed(warehouse: Record) -> Iterator[Condition]:
    if warehouse.unnamed:
        yield Condition(
            "warehouse_removed",
            f"{warehouse.channel}/{warehouse.id}",
            lines(
                _(
                    'Channel "{name}", warehouse {id} is out of the config, '
                    "but still has offers on sale: {count}",
                    name=warehouse.channel,
                    id=str(warehouse.id),
                    count=phrases.counted(warehouse.unnamed),
                ),
                _("Nothing updates them now."),
                _("Zero them in the seller's account. To list them: stocksync report"),
            ),
            notice=True,
        )
