"""Turns the facts that the rest records into conditions, and acts on them."""
