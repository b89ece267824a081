"""gettext catalogues, one for each area of the product: app/locales/LANGUAGE/DOMAIN.po.

They are compiled in memory on first use, so there is no .mo file to go stale or be left out.
"""

import io
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polib import POFile

LOCALES = Path(__file__).with_name("locales")


@cache
def catalogue(domain: str, language: str) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    return GNUTranslations(io.BytesIO(_read(domain, language).to_binary()))


def translations(domain: str, language: str) -> dict[str, str]:
    """Every entry, by its English."""
    return {} if language == "en" else {e.msgid: e.msgstr for e in _read(domain, language)}


def _read(domain: str, language: str) -> "POFile":
    import polib

    return polib.pofile((LOCALES / language / f"{domain}.po").read_text("utf-8"))
