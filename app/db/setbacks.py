"""When a listing counts as stuck. An index rests on this, so a change of it needs a migration."""

MOST_SETBACKS = 5

SET_BACK = f"setbacks >= {MOST_SETBACKS} AND refusal IS NULL"
"""Of a listing: the marketplace keeps neither taking nor refusing it."""
