"""Keeps keys, tokens and passwords out of every text that is stored, logged or sent."""

import re
from urllib.parse import quote

MASK = "***"
# Masking a shorter value would garble ordinary words and figures, and point at it besides.
_SHORTEST = 6
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+@")

_secrets: tuple[str, ...] = ()


def protect(secret: str) -> None:
    """Have `redact` mask this value from now on, as written and as a URL would carry it."""
    global _secrets
    if len(secret) >= _SHORTEST:
        spellings = {secret, quote(secret), quote(secret, safe=""), *_secrets}
        _secrets = tuple(sorted(spellings, key=len, reverse=True))


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text)
