"""Polls a channel's orders, and takes their units off every listing on the same stock."""

import logging
from functools import partial

from app.channels.protocol import OrderLine, OrderQuery
from app.db import jobs
from app.db.engine import BULK_SECONDS, Record, transaction
from app.jobs.account import Account
from app.jobs.singleton import require_fence
from app.ledger.locks import lock_channel_for_planning
from app.settings.model import Settings
from app.stock import orders, plan, reservations

log = logging.getLogger(__name__)


def poll(settings: Settings, turn: Record) -> None:
    """Stores a poll whole or not at all: the halves of a split posting may be pages apart."""
    account = Account(settings, turn.name)
    lines = _fetch(account, turn)
    with transaction(BULK_SECONDS) as db:
        sources = lock_channel_for_planning(db, turn.name)
        require_fence(db, turn)
        events, unheld = orders.store(db, turn.name, lines, turn.succeeded_at)
        if turn.succeeded_at is None:
            events += orders.end_absent(db, turn.name, lines)
        if events:
            for source in sources & settings.sources.keys():
                reservations.settle(db, settings, source)
                plan.plan_names(db, source, unheld)
        jobs.succeeded(db, turn)
    if events:
        log.info("%d order lines are new or changed", events)


def _fetch(account: Account, turn: Record) -> list[OrderLine]:
    warehouses = account.warehouses()
    if not warehouses:
        return []
    with transaction() as db:
        query = OrderQuery(
            since=turn.succeeded_at and turn.succeeded_at - orders.OVERLAP,
            until=db.now(),
            # A channel may pass over the ones that we know, and a first poll must list them all.
            open_orders=orders.open_orders(db, account.name) if turn.succeeded_at else {},
            warehouses=warehouses,
        )
    latest: dict[str, dict[str, OrderLine]] = {}
    for page in account.pages("orders", partial(account.channel.orders, query)):
        latest.update({line.order: {} for line in page.items})
        for line in page.items:
            latest[line.order][line.offer] = line
    return [
        line for order in latest.values() for line in order.values() if line.warehouse in warehouses
    ]
