"""Asks who is told when something fails, and sends each a test message."""

from collections.abc import Callable

from app.alerts import destinations, telegram
from app.channels.protocol import Finding
from app.checks import alerts
from app.cli.findings import print_finding
from app.cli.interview.asking import Asker
from app.cli.output import busy
from app.errors import ConfigError
from app.net.failures import AccountRefused
from app.settings.alerts import Alerts, Telegram
from app.settings.timers import Timers
from app.settings.writing import Table
from app.setup.draft import Draft
from app.sources.formats.wording import quoted

_TELEGRAM = "Alerts go to Telegram. Make a bot with @BotFather, which gives you its token."
_SECOND_ROUTE = (
    "A second route reaches you when Telegram does not. It is an Apprise URL, "
    "such as mailtos://user:password@example.com for e-mail."
)
_DEAD_MAN = (
    "If this machine goes down, it cannot say so. A monitoring service such as Healthchecks "
    "gives you a URL, and raises the alarm when stocksync stops requesting it."
)


def ask_alerts(ask: Asker, draft: Draft, sandbox: str | None) -> None:
    ask.topic("Alerts")
    table: Table = draft.tables.setdefault("alerts", {})
    steps: dict[str, Callable[[], Table]] = {
        _TELEGRAM: lambda: _ask_telegram(ask, draft, sandbox),
        _SECOND_ROUTE: lambda: _ask_second_route(ask, draft),
        _DEAD_MAN: lambda: _ask_dead_man(ask, draft),
    }
    for explanation, step in steps.items():
        ask.explain(explanation)
        table |= ask.until_right(step)
    for gap in draft.parse(Alerts, table).gaps():
        print_finding(Finding("warning", gap))


def _ask_telegram(ask: Asker, draft: Draft, sandbox: str | None) -> Table:
    chat = ask.given("telegram_chat")
    if not (token := ask.key("TELEGRAM_TOKEN", "The bot's token", optional=not chat)):
        return {}
    table: Table = {"token": token, "chat_id": "0"} | ({"base_url": sandbox} if sandbox else {})
    with busy("Asking Telegram"):
        bot = telegram.check_token(draft.parse(Telegram, table), Timers())
    draft.keep_keys(table)
    table |= {"chat_id": chat} if chat else _ask_chat(ask, draft.parse(Telegram, table), bot)
    _send_test(draft, {"telegram": table})
    return {"telegram": table}


def _ask_chat(ask: Asker, config: Telegram, bot: str) -> Table:
    while True:
        chats = []
        try:
            with busy("Looking for the chat"):
                chats = telegram.find_chats(config, Timers())
        except AccountRefused as problem:
            ask.complain(problem)
        if not ask.interactive and len(chats) != 1:
            raise ConfigError(
                f"Chats that have written to @{bot}: {len(chats)}. Give the id with "
                f"--telegram-chat{''.join(f'; {quoted(c.title)} is {c.id}' for c in chats)}."
            )
        options = {
            f"chat {number}": f"{quoted(chat.title)} ({chat.id})"
            + (f", topic {chat.thread_id}" if chat.thread_id else "")
            for number, chat in enumerate(chats)
        }
        question = "Which chat gets the alerts?"
        if chats and (chosen := ask.choose("", question, options | {"": "Another"}, "chat 0")):
            chat = chats[list(options).index(chosen)]
            return {"chat_id": chat.id} | ({"thread_id": chat.thread_id} if chat.thread_id else {})
        ask.explain(f"Send /start to @{bot}, or add it to a group and send /start there.")
        if typed := ask.text("", "Then press Enter, or type the chat's id", ""):
            return {"chat_id": typed}


def _ask_second_route(ask: Asker, draft: Draft) -> Table:
    if not (url := ask.key("ALERT_URL", "The route's URL", optional=True)):
        return {}
    _send_test(draft, {"urls": [url]})
    draft.keep_keys(kept := {"url": url})
    return {"urls": [kept["url"]]}


def _ask_dead_man(ask: Asker, draft: Draft) -> Table:
    if not (url := ask.key("DEAD_MAN_URL", "The dead-man URL", optional=True)):
        return {}
    table = {"dead_man_url": url}
    with busy("Requesting it"):
        print_finding(alerts.try_dead_man(str(draft.parse(Alerts, table).dead_man_url), Timers()))
    draft.keep_keys(table)
    return table


def _send_test(draft: Draft, table: Table) -> None:
    (destination,) = destinations.configured(draft.parse(Alerts, table), Timers())
    with busy("Sending a test message"):
        print_finding(alerts.try_destination(destination, draft.tables["language"]))
