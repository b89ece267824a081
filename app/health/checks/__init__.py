"""Each module has `check(facts, found)`, which yields the conditions of one area."""
