"""Push: take a permit, claim the most urgent listings, send them, and record each answer."""

import logging
import time
from dataclasses import dataclass

from app.channels.outcomes import ItemRefused, Outcome, Postponed, Unanswered
from app.channels.protocol import Channel, Figure, Warehouses
from app.db import dead_letters, runs
from app.db.engine import transaction
from app.jobs.account import Account
from app.ledger import access, claims, effects, records
from app.ledger.claims import Claim
from app.net.failures import Failure, TryAgain
from app.net.gates import GaveUp, Permit
from app.settings.model import Settings

log = logging.getLogger(__name__)

TASK = "tasks.push"
# Dispatch spaces the subtasks, so one that would have to wait longer than this is surplus.
_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Batch:
    permit: Permit
    claims: list[Claim]
    warehouses: Warehouses
    send_by: float
    """By `time.monotonic`: a call begun later could outlast the lease."""


@dataclass
class Reply:
    outcomes: dict[Claim, Outcome]
    called: bool = False
    failure: Failure | None = None
    cost: int = 1


def push(settings: Settings, channel: str, run: int | None = None) -> int:
    """Returns how many listings were confirmed. Raises `TryAgain`, or `GaveUp` on the last try."""
    account = Account(settings, channel)
    batch = claim(account, run)
    return record(account, batch, send(account, batch)) if batch else 0


def claim(account: Account, run: int | None = None) -> Batch | None:
    """None if nothing is due, or the gate has no permit; neither counts as a try."""
    gate, limits, timers = account.gate("write"), account.channel.limits, account.timers
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while True:
        send_by = time.monotonic() + (timers.lease - timers.call).total_seconds()
        with transaction(prepare=True) as db:
            state = gate.look(db, lock=True)
            wait = 0 if state.blocked else gate.wait_seconds(state)
            if not wait or time.monotonic() + wait > give_up_at:
                if run is not None:
                    runs.subtask_started(db, run)
                if wait or state.blocked:
                    return None
                allowed = access.current(db, account.name)
                claimed = claims.claim(db, allowed, limits, timers, number=state.permits)
                if not claimed:
                    return None
                return Batch(gate.take(db, state), claimed, allowed.warehouses, send_by)
            db.queue("SET LOCAL synchronous_commit = off")  # It took a lock, and wrote nothing.
        time.sleep(wait)


def send(account: Account, batch: Batch) -> Reply:
    """No transaction is open meanwhile."""
    channel = account.channel
    most = channel.limits.max_quantity
    objections = {each: _objection(channel, each.figure, most) for each in batch.claims}
    reply = Reply({each: ItemRefused(reason) for each, reason in objections.items() if reason})
    sending = [each for each in batch.claims if not objections[each]]
    if not sending or time.monotonic() > batch.send_by:
        reply.outcomes |= dict.fromkeys(sending, Postponed(0))
        return reply
    reply.called = True
    try:
        written = channel.write([each.figure for each in sending], batch.warehouses)
    except Failure as failure:
        reply.failure = failure
        return reply
    reply.outcomes |= zip(sending, written.outcomes, strict=True)
    reply.cost = written.cost
    # Silence on listings that always meet it is their own fault, and must not close the gate.
    silent = all(isinstance(outcome, Unanswered) for outcome in written.outcomes)
    if silent and not all(each.setbacks for each in sending):
        reply.failure = TryAgain(f"{channel.title} answered, but for none of the offers sent")
    return reply


def _objection(channel: Channel, figure: Figure, most: int) -> str | None:
    if figure.quantity > most:
        return f"{channel.title} takes at most {most:,}; is a barcode in the quantity column?"
    return channel.objection(figure)


def record(account: Account, batch: Batch, reply: Reply) -> int:
    config, gate = account.config, account.gate("write")
    request = int(batch.permit.issued_at.timestamp() * 1e6)
    decided = effects.of_outcomes(list(reply.outcomes.values()), config.item_cooldown, request)
    results = list(zip(reply.outcomes, decided, strict=True))
    if reply.failure:
        effect = effects.of_failure(reply.failure, config.item_cooldown)
        results += [(each, effect) for each in batch.claims if each not in reply.outcomes]

    with transaction(account.timers.lease.total_seconds(), prepare=True) as db:
        records.record(
            db,
            account.name,
            results,
            timers=account.timers,
            read_back_lag=config.read_back_lag,
            check=not account.channel.limits.confirms_items,
        )
        if not reply.called:
            gate.give_back(db, batch.permit)
            return 0
        records.log_request(db, account.name, results)
        if not reply.failure:
            dead_letters.close(db, TASK, account.name)
        problem = gate.report(db, batch.permit, reply.failure, cost=reply.cost)

    if isinstance(problem, GaveUp):
        raise problem from reply.failure
    if isinstance(problem, TryAgain):
        raise problem
    confirmed = sum(effect.confirms for _, effect in results)
    if problem:
        log.warning("%s", problem)
    else:
        log.info("Sent %d figures: %d accepted", len(results), confirmed)
    return confirmed
