"""The page, `/healthz`, `/metrics` and the hook: a face on the layers below, with no logic."""
