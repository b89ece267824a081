"""The reader's language, and sentences, figures and times put into it."""

from datetime import date, datetime, timedelta

from flask import Response, g, request

from app.alerts import retelling, wording
from app.translation import catalogue

DOMAIN = "page"
LANGUAGES = {"en": "English", "ru": "Русский"}

_COOKIE = "stocksync-language"


def language() -> str:
    wishes = (request.args.get("lang"), request.cookies.get(_COOKIE))
    return next((wish for wish in wishes if wish in LANGUAGES), None) or str(g.settings.language)


def remember(response: Response) -> Response:
    if (chosen := request.args.get("lang", "")) in LANGUAGES:
        response.set_cookie(_COOKIE, chosen, timedelta(days=365), httponly=True, samesite="Lax")
    return response


def _(sentence: str, /, **fields: object) -> str:
    """Plain text, which a template escapes whole."""
    translated = catalogue(DOMAIN, language()).gettext(sentence)
    return translated.format_map({name: spelled(value) for name, value in fields.items()})


def retold(error: str) -> str:
    with wording.speaking(language()):
        return retelling.retold(error, 800)


def spelled(value: object) -> str:
    """A whole number gets its thousands marked, so pass an id as text."""
    match value:
        case None:
            return "—"
        case datetime():
            local = value.astimezone(g.settings.timezone)
            today = local.date() == datetime.now(local.tzinfo).date()
            return f"{local:%H:%M:%S}" if today else f"{spelled(local.date())} {local:%H:%M}"
        case date():
            return value.strftime(_("%Y-%m-%d"))
        case int() | timedelta():
            with wording.speaking(language()):
                return str(wording.spelled(value)).replace(" ", "\u00a0")
        case _:
            return str(value)
