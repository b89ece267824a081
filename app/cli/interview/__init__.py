"""The questions of `stocksync init`, a topic a module."""
