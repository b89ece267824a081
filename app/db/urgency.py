"""The order in which listings are sent. An index rests on it, so a change needs a migration."""

# 0 sold out, 1 a decrease, 2 back in stock, 3 another increase, 4 only being loaded or re-sent;
# null where there is nothing to send.
URGENCY = """
CASE WHEN desired IS NULL OR desired = confirmed OR parked_until IS NOT NULL THEN NULL
     WHEN desired = 0 AND highest > 0 THEN 0
     WHEN adopting THEN NULL
     WHEN desired < highest THEN 1
     WHEN desired > 0 AND lowest = 0 THEN 2
     WHEN desired > lowest THEN 3
     ELSE 4
END"""

WITHIN_URGENCY = "(desired * (urgency = 1)::integer)"
"""Only decreases go by their stock, lowest first: that order scatters a batch over many pages."""

BY_URGENCY = f"urgency, {WITHIN_URGENCY}, differs_since"
