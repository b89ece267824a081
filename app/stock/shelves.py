"""Whether a source can be planned from: is it fresh, and has it the warehouses drawn on?"""

from collections.abc import Sequence
from datetime import timedelta

from app.db.engine import Transaction
from app.settings.faults import nearest
from app.stock import plan


def note_age(db: Transaction, source: str, max_age: timedelta) -> bool:
    """Whether it has just gone stale, or ceased to be. If so, the caller plans it afresh."""
    flipped = db.run(
        """
        UPDATE sources SET stale = NOT stale
        WHERE name = :source AND stale <> (as_of < now() - :max_age)
        """,
        source=source,
        max_age=max_age,
    )
    return flipped > 0


def review_warehouses(db: Transaction, source: str) -> None:
    """Note which warehouses the source has, and plan afresh if that makes or mends a fault."""
    rows = db.all(
        """
        SELECT warehouse, bool_or(NOT missing) AS present FROM stock
        WHERE source = :source AND (warehouse <> '' OR quantity IS NOT NULL)
        GROUP BY warehouse ORDER BY warehouse
        """,
        source=source,
    )
    ever = [row.warehouse for row in rows]
    present = [row.warehouse for row in rows if row.present]
    changed = 0
    for place in db.all("SELECT * FROM warehouses WHERE source = :source", source=source):
        fault = _fault(place.from_warehouses, present, ever)
        if fault != place.fault:
            changed += db.run(
                "UPDATE warehouses SET fault = :fault WHERE channel = :channel AND id = :id",
                fault=fault,
                channel=place.channel,
                id=place.id,
            )
    if changed:
        plan.plan_all(db, source)


def _fault(wanted: Sequence[str] | None, present: list[str], ever: list[str]) -> str | None:
    has = ", ".join(f'"{name}"' for name in present[:20] if name) or "none by name"
    if wanted is None:
        if len(present) <= 1:
            return None
        return f"the source has several warehouses ({has}); list the ones to add up in `from`"
    unknown = next((name for name in wanted if name not in ever), None)
    if unknown is None or not ever:
        return None
    hint = f' (did you mean "{meant}"?)' if (meant := nearest(unknown, ever)) else ""
    return f'`from` names "{unknown}"{hint}, but the warehouses of the source are: {has}'
