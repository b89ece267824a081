"""Reads which warehouses and offers a channel has, in slices that add up to a round."""

import time
from datetime import timedelta

from app.channels.protocol import Cursor, Offer
from app.db import jobs
from app.db.engine import BULK_SECONDS, Record, Transaction, transaction
from app.errors import Problem
from app.jobs.account import SLICE_SECONDS, Account
from app.jobs.singleton import require_fence
from app.ledger.locks import lock_channel_for_planning
from app.net.gates import GaveUp
from app.settings.model import Settings
from app.stock import catalogue, matching, plan, reservations

_OFFERS_A_SLICE = 50_000
# Yandex Market lists warehouses only 100 times an hour.
_WAREHOUSES_KEEP_FOR = timedelta(minutes=2)


def refresh(settings: Settings, turn: Record) -> None:
    account = Account(settings, turn.name)
    cursor = turn.cursor.get("page")
    if cursor is None:
        account.warehouses(newer_than=timedelta() if turn.thorough else _WAREHOUSES_KEEP_FOR)
    try:
        offers, rest = _read_slice(account, cursor)
    except GaveUp:
        with transaction() as db:
            jobs.save(db, turn, {})  # It may be the place we kept that it will not take.
        raise

    with transaction(BULK_SECONDS) as db:
        sources = lock_channel_for_planning(db, turn.name)
        require_fence(db, turn)
        if cursor is None:
            catalogue.begin_round(db, turn.name)
        if not offers and cursor is None and rest is None:
            _refuse_to_delist_all(db, account)
        items = catalogue.store_offers(db, turn.name, offers)
        if rest is None:
            items |= catalogue.end_round(db, turn.name)
            matching.count(db, turn.name)
            jobs.end_round(db, turn, again_in=_pause(db, account))
        else:
            jobs.save(db, turn, {"page": rest})
        for source in sources & settings.sources.keys() if items else ():
            reservations.settle(db, settings, source)
            plan.plan_offers(db, source, turn.name, items)


def _read_slice(account: Account, cursor: Cursor | None) -> tuple[list[Offer], Cursor | None]:
    offers: list[Offer] = []
    stop_at = time.monotonic() + SLICE_SECONDS
    for page in account.pages("catalogue", account.channel.catalogue, cursor):
        offers += page.items
        if time.monotonic() > stop_at or len(offers) >= _OFFERS_A_SLICE:
            return offers, page.next
    return offers, None


def _refuse_to_delist_all(db: Transaction, account: Account) -> None:
    on_sale = "SELECT EXISTS (SELECT FROM listings WHERE channel = :channel AND highest > 0)"
    if db.value(on_sale, channel=account.name):
        raise Problem(
            f"{account.channel.title} lists no offers at all. The ones known are kept in sync."
        )


def _pause(db: Transaction, account: Account) -> timedelta:
    """A warehouse that the account lacks is looked for sooner."""
    lacking = db.value(
        "SELECT bool_or(missing) FROM warehouses WHERE channel = :channel AND removed_at IS NULL",
        channel=account.name,
    )
    usual = account.config.catalogue_interval
    return min(usual, account.timers.account_recheck) if lacking else usual
