"""The work that tasks do, as plain functions that need no broker."""
