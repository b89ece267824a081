"""Makes a first stocksync.toml and its .env."""
