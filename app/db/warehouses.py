"""Conditions on a row of `warehouses` that several layers ask."""

REACHABLE = "(route IS NOT NULL AND NOT missing AND coalesce(refused_until <= now(), true))"
"""The account has it, and has not just refused it."""
