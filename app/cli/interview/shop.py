"""Asks for the language and the time zone."""

from difflib import get_close_matches
from zoneinfo import available_timezones

from app.cli.interview.asking import Asker
from app.errors import ConfigError
from app.setup.draft import Draft


def ask_shop(ask: Asker, draft: Draft) -> None:
    ask.explain("Enter takes the answer in [brackets], and Ctrl-C stops. No stock is written.\n")
    languages = {"en": "English", "ru": "Русский"}
    question = "In which language should alerts and the page be?"
    draft.tables["language"] = ask.choose("language", question, languages, "en")
    draft.tables["timezone"] = ask.until_right(lambda: _ask_timezone(ask))


def _ask_timezone(ask: Asker) -> str:
    typed = ask.text("timezone", "The shop's time zone", "Europe/Moscow")
    zones = sorted(available_timezones())
    for zone in zones:
        if typed.casefold() in (zone.casefold(), zone.rpartition("/")[2].casefold()):
            return zone
    example = " or ".join(get_close_matches(typed, zones) or ["Asia/Yekaterinburg"])
    raise ConfigError(f'"{typed}" is not a time zone. Write it like {example}.')
