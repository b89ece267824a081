"""Writes into the ledger what became of a claimed batch."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

import msgspec

from app.db.engine import Transaction
from app.ledger.claims import Claim
from app.ledger.doubt import MAYBE_OVERWRITTEN
from app.ledger.effects import Effect
from app.ledger.locks import lock_for_recording
from app.settings.timers import Timers

HISTORY_LENGTH = 5

_BATCH = """
    FROM json_to_recordset(CAST(:sent AS json))
        AS sent (warehouse bigint, offer text, quantity bigint, claimed int)
    WHERE channel = :channel AND (listings.warehouse, listings.offer) = (sent.warehouse, sent.offer)
"""

_RECORD = f"""
    UPDATE listings SET
        leased = false,
        next_attempt_at = clock_timestamp() + :wait,
        confirmed = CASE WHEN :confirms AND version = claimed THEN quantity END,
        lowest = CASE WHEN :confirms THEN quantity ELSE lowest END,
        highest = CASE WHEN :confirms THEN quantity ELSE highest END,
        resend_at = CASE WHEN :may_land_late THEN now() + :resend ELSE resend_at END,
        check_at = CASE WHEN :confirms AND (:check OR resend_at IS NOT NULL OR setbacks > 0)
                        THEN now() + :read_back_lag ELSE check_at END,
        setbacks = CASE WHEN :confirms THEN 0 ELSE setbacks + CAST(:setback AS int) END,
        suspect = CASE WHEN :confirms OR :parks_for IS NOT NULL THEN NULL
                       ELSE coalesce(CAST(:suspect AS bigint), suspect) END,
        refusal = CASE WHEN NOT :confirms THEN coalesce(:parks_for, refusal) END,
        refused_at = CASE WHEN :parks_for IS NOT NULL THEN coalesce(refused_at, now())
                          WHEN NOT :confirms THEN refused_at END,
        -- A figure that changed on the way has not been refused yet.
        parked_until = CASE WHEN :parks_for IS NOT NULL AND desired = quantity
            THEN now() + least(:parked_recheck * (1 << least(setbacks, 20)), interval '1 day') END,
        history = (jsonb_build_array(jsonb_build_array(
            CAST(extract(epoch FROM now()) AS bigint), quantity, CAST(:label AS text)
        )) || history) - {HISTORY_LENGTH}
    {_BATCH} AND leased_version = claimed
"""


class _Sent(msgspec.Struct):
    warehouse: int
    offer: str
    quantity: int
    claimed: int


def record(
    db: Transaction,
    channel: str,
    results: Sequence[tuple[Claim, Effect]],
    *,
    timers: Timers,
    read_back_lag: timedelta,
    check: bool,
) -> None:
    """A reply confirms only the version that was claimed. `check` has read-back verify it."""
    lock_for_recording(db, channel, {claim.figure.warehouse for claim, _ in results})
    groups: defaultdict[Effect, list[Claim]] = defaultdict(list)
    for claim, effect in results:
        groups[effect].append(claim)

    for effect, claims in groups.items():
        sent = msgspec.json.encode([_Sent(*claim.figure, claim.version) for claim in claims])
        batch = {"channel": channel, "sent": sent.decode(), "resend": timers.resend}
        recorded = db.run(
            _RECORD,
            **batch,
            **msgspec.structs.asdict(effect),
            check=check,
            read_back_lag=read_back_lag,
            parked_recheck=timers.parked_recheck,
        )
        if recorded < len(claims) and (effect.confirms or effect.may_land_late):
            # Their lease ran out and they were claimed again, so this may have landed last.
            db.run(
                f"""
                UPDATE listings SET {MAYBE_OVERWRITTEN}, resend_at = now() + :resend
                {_BATCH} AND leased_version <> claimed
                """,
                **batch,
            )
        if effect.confirms or effect.closes_warehouse_for:
            _set_refusal(db, channel, claims, effect.closes_warehouse_for, timers)


def log_request(db: Transaction, channel: str, results: Sequence[tuple[Claim, Effect]]) -> None:
    accepted = [claim for claim, effect in results if effect.confirms]
    delays = [claim.sold_out_for for claim in accepted if claim.sold_out_for is not None]
    db.queue(
        """
        INSERT INTO writes (channel, sent, accepted, sell_out_seconds)
        VALUES (:channel, :sent, :accepted, :slowest)
        """,
        channel=channel,
        sent=len(results),
        accepted=len(accepted),
        slowest=max(delays).total_seconds() if delays else None,
    )


def _set_refusal(
    db: Transaction, channel: str, claims: Sequence[Claim], reason: str | None, timers: Timers
) -> None:
    db.queue(
        """
        UPDATE warehouses
        SET refusal = :reason,
            refused_until = CASE WHEN :reason IS NOT NULL THEN now() + :recheck END
        WHERE channel = :channel AND id = ANY(CAST(:warehouses AS bigint[]))
          AND coalesce(:reason, refusal) IS NOT NULL
        """,
        channel=channel,
        warehouses=list({claim.figure.warehouse for claim in claims}),
        reason=reason,
        recheck=timers.account_recheck,
    )
