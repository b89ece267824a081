"""The demo: the real service against the sandbox, in a home of its own."""
