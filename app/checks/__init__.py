"""Tries every setting for real, and writes no stock."""
