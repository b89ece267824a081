"""Reads figures back from a channel: first those asked for, then a slow sweep of them all."""

import time
from collections.abc import Sequence
from functools import partial

from app.channels.protocol import Warehouse
from app.db import jobs
from app.db.engine import BULK_SECONDS, Record, transaction
from app.db.jobs import Job
from app.db.warehouses import REACHABLE
from app.jobs.account import SLICE_SECONDS, Account
from app.ledger.locks import lock_channel_for_planning
from app.net.failures import AccountRefused, SlowDown
from app.net.gates import GateClosed, GaveUp
from app.settings.model import Settings
from app.stock import comparison

_LISTINGS = f"""
    SELECT {comparison.SNAPSHOT} FROM listings WHERE channel = :channel AND warehouse = :warehouse
"""
_ASKED_FOR = f"{_LISTINGS} AND check_at <= now() ORDER BY check_at LIMIT :size"
_NEXT_IN_SWEEP = f"{_LISTINGS} AND offer > :after ORDER BY offer LIMIT :size"


def read_back(settings: Settings, turn: Record) -> None:
    reader = _Reader(settings, turn)
    try:
        reader.read_slice()
    except (AccountRefused, SlowDown, GateClosed, GaveUp):
        # Adopting only saves writes, so no figure waits for it.
        with transaction(BULK_SECONDS) as db:
            lock_channel_for_planning(db, turn.name)
            db.run(
                """
                UPDATE listings SET adopting = false
                WHERE channel = :channel AND check_at IS NOT NULL AND adopting
                """,
                channel=turn.name,
            )
        raise


class _Reader:
    def __init__(self, settings: Settings, turn: Record) -> None:
        self.turn = turn
        self.account = Account(settings, turn.name)
        self.settings = settings
        self.stop_at = time.monotonic() + SLICE_SECONDS
        with transaction() as db:
            self.places = db.all(
                f"SELECT * FROM warehouses WHERE channel = :channel AND {REACHABLE} ORDER BY id",
                channel=turn.name,
            )

    def read_slice(self) -> None:
        for place in self.places:
            while self._has_time() and self._read(place, _ASKED_FOR):
                pass
        turn = self.turn
        if turn.due_at is None:
            self._end_round()  # Adopting the figures is the first round.
        elif turn.requested or turn.error or turn.due_at <= turn.started_at:
            self._sweep()

    def _sweep(self) -> None:
        warehouse, after = self.turn.cursor.get("after", (0, ""))
        for place in self.places:
            if place.id > warehouse:
                warehouse, after = place.id, ""
            while place.id == warehouse and self._has_time():
                if not (offers := self._read(place, _NEXT_IN_SWEEP, after=after)):
                    break
                after = offers[-1]
            if not self._has_time():
                with transaction() as db:
                    jobs.save(db, self.turn, {"after": (warehouse, after)})
                return
        self._end_round()

    def _end_round(self) -> None:
        with transaction() as db:
            jobs.end_round(db, self.turn, again_in=self.account.config.read_back_interval)

    def _has_time(self) -> bool:
        return time.monotonic() < self.stop_at

    def _read(self, place: Record, query: str, **parameters: object) -> Sequence[str]:
        """Compare the listings that the query gives. Returns their offers."""
        account, lag = self.account, self.account.config.read_back_lag
        with transaction() as db:
            # Read before the marketplace is asked, so that the poll is known to have come first.
            orders = jobs.get(db, Job("orders", account.name))
            listings = db.all(
                query,
                channel=account.name,
                warehouse=place.id,
                size=account.channel.limits.read_back_size,
                lag=lag,
                **parameters,
            )
        shown: dict[str, int] = {}
        # After a failure it asks even for what it cannot judge yet: only a call opens the gate.
        if offers := [each.offer for each in listings if self.turn.error or not each.too_early]:
            warehouse = Warehouse(place.id, place.name, route=place.route)
            fetch = partial(account.channel.read_back, warehouse, offers)
            for page in account.pages("read_back", fetch):
                shown |= {each.offer: each.quantity for each in page.items}
        with transaction(BULK_SECONDS) as db:
            comparison.compare(
                db,
                place,
                listings,
                shown,
                orders=orders,
                timezone=self.settings.timezone,
                lag=lag,
                poll_interval=self.settings.sync.interval,
            )
        return [listing.offer for listing in listings]
