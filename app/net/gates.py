"""A gate is the pace and the circuit breaker of one limit of an outside service.

It is a PostgreSQL row, so it holds across workers and hosts and outlives a flush of Redis.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from app.db.engine import Transaction, transaction
from app.errors import Problem
from app.net.failures import AccountRefused, Failure, SlowDown
from app.settings.timers import Timers

TRIES = 3
SHARE_OF_LIMIT = 0.97
_SHARE_AFTER_429 = 0.75
_SLOWED_FOR = timedelta(minutes=5)
_LONGEST_CLOSING = 6  # Times `timers.gate_closed`.
_SHORTEST_429_WAIT = timedelta(seconds=1)  # Ozon may answer Retry-After: 0.
_LONGEST_429_WAIT_SECONDS = 86400
# A permit taken up to this part of the spacing late does not push back the ones after it.
_SLACK = 0.5

Cause = Literal["failing", "throttled", "refused"]


class GaveUp(Problem):
    """The last try has failed, and the gate has closed."""


class GateClosed(Problem):
    """No call was made, and no try counted."""


@dataclass(frozen=True)
class Permit:
    issued_at: datetime
    ends_at: datetime


@dataclass
class State:
    now: datetime
    permits: int
    next_permit_at: datetime
    calls: list[datetime]
    call_seconds: float
    failures: int
    closings: int
    cause: Cause | None
    reason: str | None
    closed_since: datetime | None
    blocked_until: datetime | None
    throttled_at: datetime | None

    @property
    def blocked(self) -> bool:
        return self.blocked_until is not None and self.blocked_until > self.now

    def close(self, cause: Cause, reason: str, wait: timedelta) -> None:
        self.cause, self.reason = cause, reason
        self.closings += 1
        self.closed_since = self.closed_since or self.now
        self.blocked_until = max(self.now + wait, self.blocked_until or self.now)


@dataclass(frozen=True)
class Gate:
    owner: str
    lane: str
    timers: Timers
    per_minute: float | None = None
    in_flight: int = 3

    def spacing(self, state: State) -> timedelta:
        if self.per_minute is None:
            return timedelta()
        slowed = state.throttled_at is not None and state.now < state.throttled_at + _SLOWED_FOR
        share = _SHARE_AFTER_429 if slowed else SHARE_OF_LIMIT
        return timedelta(minutes=1 / (self.per_minute * share))

    def pace(self, state: State) -> timedelta:
        """The time from call to call, where slow replies may allow less than the limit does."""
        return max(self.spacing(state), timedelta(seconds=state.call_seconds / self.in_flight))

    def room(self, state: State) -> int:
        """How many more calls may be in flight. One alone tests a gate that has been closed."""
        return (1 if state.cause else self.in_flight) - len(state.calls)

    def look(self, db: Transaction, *, lock: bool = False) -> State:
        row = db.first(
            f"""
            SELECT clock_timestamp(), permits, next_permit_at, calls, call_seconds, failures,
                   closings, cause, reason, closed_since, blocked_until, throttled_at
            FROM gates WHERE owner = :owner AND lane = :lane {"FOR UPDATE" if lock else ""}
            """,
            owner=self.owner,
            lane=self.lane,
        )
        if row is None:
            db.run(
                "INSERT INTO gates (owner, lane) VALUES (:owner, :lane) ON CONFLICT DO NOTHING",
                owner=self.owner,
                lane=self.lane,
            )
            return self.look(db, lock=lock)
        state = State(*row)
        state.calls = [ends_at for ends_at in state.calls if ends_at > state.now]
        return state

    def wait_seconds(self, state: State) -> float:
        """How long to wait before asking again; 0 if a permit can be taken. Raises `GateClosed`."""
        if state.blocked:
            raise GateClosed(state.reason)
        wait = max((state.next_permit_at - state.now).total_seconds(), 0)
        if self.room(state) > 0:
            return wait
        return max(wait, min(max(state.call_seconds / self.in_flight, 0.005), 0.1))

    def take(self, db: Transaction, state: State) -> Permit:
        """Take the permit that `state`, read with `lock`, has ready."""
        permit = Permit(state.now, state.now + self.timers.lease)
        spacing = self.spacing(state)
        state.next_permit_at = max(state.next_permit_at, state.now - spacing * _SLACK) + spacing
        state.permits += 1
        state.calls.append(permit.ends_at)
        self._save(db, state)
        return permit

    def give_back(self, db: Transaction, permit: Permit) -> None:
        """No call was made after all."""
        self._save(db, self._without(db, permit))

    def report(
        self, db: Transaction, permit: Permit, failure: Failure | None, *, cost: int = 1
    ) -> Problem | None:
        """Record how a call ended. Returns what its caller should raise, once it has committed."""
        state = self._without(db, permit)
        state.next_permit_at += self.spacing(state) * ((failure.cost if failure else cost) - 1)
        # A call that left before the gate closed is no test of it.
        outdated = state.blocked_until is not None and permit.issued_at < state.blocked_until
        result: Problem | None = failure
        if isinstance(failure, SlowDown):
            self._throttle(state, failure, outdated)
        elif outdated:
            pass
        elif failure is None:
            took = (state.now - permit.issued_at).total_seconds()
            state.call_seconds += (took - state.call_seconds) / 4
            state.failures = state.closings = 0
            state.cause = state.reason = state.closed_since = state.blocked_until = None
        elif isinstance(failure, AccountRefused):
            state.close("refused", str(failure), self.timers.account_recheck)
        else:
            result = self._count_failure(state, failure)
        self._save(db, state)
        return result

    @contextmanager
    def call(self, *, patience_seconds: float = 10) -> Iterator[None]:
        """Wait for a permit, and report how the block ends. No transaction is open within it."""
        permit = self._await_permit(patience_seconds)
        failure = None
        try:
            yield
        except Failure as error:
            failure = error
        finally:
            with transaction(prepare=True) as db:
                problem = self.report(db, permit, failure)
        if isinstance(problem, GaveUp):
            raise problem from failure
        if problem:
            raise problem

    def _without(self, db: Transaction, permit: Permit) -> State:
        state = self.look(db, lock=True)
        state.calls = [ends_at for ends_at in state.calls if ends_at != permit.ends_at]
        return state

    def _await_permit(self, patience_seconds: float) -> Permit:
        give_up_at = time.monotonic() + patience_seconds
        while True:
            with transaction(prepare=True) as db:
                state = self.look(db, lock=True)
                if not (wait := self.wait_seconds(state)):
                    return self.take(db, state)
            if time.monotonic() + wait > give_up_at:
                raise GateClosed(state.reason or "no request is allowed yet")
            time.sleep(wait)

    def _throttle(self, state: State, failure: SlowDown, outdated: bool) -> None:
        if outdated:
            state.closings -= 1
        told = timedelta(seconds=min(failure.wait_seconds, _LONGEST_429_WAIT_SECONDS))
        extra = self._doubled(_SHORTEST_429_WAIT, state.closings)
        state.throttled_at = state.now
        state.close("throttled", str(failure), told + extra)

    def _count_failure(self, state: State, failure: Failure) -> Problem:
        state.failures += 1
        state.reason = str(failure)
        if state.failures < TRIES and state.cause != "failing":
            # Other subtasks back off with the retry, or a blip would use up all tries at once.
            backoff = self.timers.retry * state.failures / 2
            state.next_permit_at = max(state.next_permit_at, state.now + backoff)
            return failure
        state.close("failing", str(failure), self._doubled(self.timers.gate_closed, state.closings))
        return GaveUp(f"{failure} ({state.failures} failures in a row)")

    def _doubled(self, wait: timedelta, times: int) -> timedelta:
        return min(wait * (1 << min(max(times, 0), 16)), self.timers.gate_closed * _LONGEST_CLOSING)

    def _save(self, db: Transaction, state: State) -> None:
        db.queue(
            """
            UPDATE gates
            SET permits = :permits, next_permit_at = :next_permit_at,
                calls = CAST(:calls AS timestamptz[]), call_seconds = :call_seconds,
                failures = :failures, closings = :closings, cause = :cause, reason = :reason,
                closed_since = :closed_since, blocked_until = :blocked_until,
                throttled_at = :throttled_at
            WHERE owner = :owner AND lane = :lane
            """,
            **vars(state),
            owner=self.owner,
            lane=self.lane,
        )


def reopen(db: Transaction, owner: str | None = None) -> None:
    """Let the next call test the closed gates now, but for those that a 429 closed."""
    db.run(
        """
        UPDATE gates SET blocked_until = least(blocked_until, now())
        WHERE cause <> 'throttled' AND owner = coalesce(:owner, owner)
        """,
        owner=owner,
    )
