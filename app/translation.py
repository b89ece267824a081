"""gettext catalogues, one for each area of the product: app/locales/LANGUAGE/DOMAIN.po.

They are compiled in memory on first use, so there is no .mo file to go stale or be left out.
"""

import io
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

LOCALES = Path(__file__).with_name("locales")


@cache
def catalogue(domain: str, language: str) -> NullTranslations:
    """Has `gettext` and `ngettext`, and suits Jinja's `install_gettext_translations`."""
    if language == "en":
        return NullTranslations()
    import polib

    text = (LOCALES / language / f"{domain}.po").read_text("utf-8")
    return GNUTranslations(io.BytesIO(polib.pofile(text).to_binary()))
