"""stocksync.toml, the environment and the home folder."""
