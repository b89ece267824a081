"""The Telegram Bot API. Every call raises a `Failure` that says what to mend."""

from typing import Any, NamedTuple

import msgspec

from app.alerts.wording import _
from app.net import http
from app.net.failures import AccountRefused, Failure, SlowDown, TryAgain
from app.settings.alerts import Telegram
from app.settings.timers import Timers

LONGEST_TEXT = 4096
"""In UTF-16 units."""


class Chat(NamedTuple):
    id: str
    title: str
    thread_id: int | None


class _Parameters(msgspec.Struct):
    retry_after: float = 0
    migrate_to_chat_id: int | None = None


class _Answer(msgspec.Struct):
    ok: bool
    result: Any = None
    error_code: int = 0
    description: str = ""
    parameters: _Parameters = msgspec.field(default_factory=_Parameters)


def check_token(config: Telegram, timers: Timers) -> str:
    """Returns the bot's user name. `chat_id` is not used, so any will do."""
    return str(_result(_call(config, timers, "getMe", {}))["username"])


def find_chats(config: Telegram, timers: Timers) -> list[Chat]:
    """Where somebody has written to the bot in the last day, the latest first."""
    updates = _result(_call(config, timers, "getUpdates", {}))
    posts = (update.get("message") or update.get("channel_post") for update in reversed(updates))
    messages = list(filter(None, posts))
    # A group that has become a supergroup would stand twice, under one title.
    former = {each["migrate_from_chat_id"] for each in messages if "migrate_from_chat_id" in each}
    return list(
        dict.fromkeys(_chat_of(each) for each in messages if each["chat"]["id"] not in former)
    )


def send(config: Telegram, timers: Timers, text: str, *, sound: bool = True) -> None:
    """Follows a group that has moved or lost its topic, and says there which setting to mend."""
    remark = ""
    while True:
        message = {
            "chat_id": config.chat_id,
            "text": _cut(text, LONGEST_TEXT - len(remark)) + remark,
            "disable_notification": not sound,
        }
        topic = {"message_thread_id": config.thread_id} if config.thread_id else {}
        answer = _call(config, timers, "sendMessage", message | topic)
        moved_to, said = answer.parameters.migrate_to_chat_id, answer.description.lower()
        if moved_to and not remark:
            config = config.model_copy(update={"chat_id": str(moved_to)})
            remark += "\n\n" + _(
                'This group has a new id. Set chat_id = "{id}" under [alerts.telegram].',
                id=str(moved_to),
            )
        elif topic and ("thread not found" in said or "topic_closed" in said):
            config = config.model_copy(update={"thread_id": None})
            remark += "\n\n" + _("The topic is closed or gone. Change or remove thread_id.")
        else:
            _result(answer)
            return


def fits(text: str) -> bool:
    return _cut(text, LONGEST_TEXT) == text


def _cut(text: str, units: int) -> str:
    encoded = text.encode("utf-16-le", errors="replace")
    if len(encoded) <= 2 * units:
        return text
    return encoded[: 2 * (units - 1)].decode("utf-16-le", errors="ignore") + "…"


def _chat_of(message: dict[str, Any]) -> Chat:
    chat = message["chat"]
    title = chat.get("title") or chat.get("username") or chat.get("first_name") or ""
    return Chat(str(chat["id"]), title, message.get("message_thread_id"))


def _call(config: Telegram, timers: Timers, method: str, body: dict[str, Any]) -> _Answer:
    url = f"{config.base_url.rstrip('/')}/bot{config.token.get_secret_value()}/{method}"
    reply = http.request("POST", url, timers=timers, json=body, proxy=config.proxy)
    try:
        return msgspec.json.decode(reply.body, type=_Answer)
    except ValueError:
        # A gateway that timed out, or garbled a success, may have passed the message on.
        raise TryAgain(
            f"Telegram's address answered HTTP {reply.status}, but not as Telegram does",
            maybe_applied=reply.status in (200, 504),
        ) from None


def _result(answer: _Answer) -> Any:
    if not answer.ok:
        raise _failure(answer)
    return answer.result


def _failure(answer: _Answer) -> Failure:
    said = f"{answer.error_code}: {answer.description}"
    match answer.error_code:
        case 429:
            wait = answer.parameters.retry_after
            return SlowDown(f"Telegram asked to slow down ({said}).", wait_seconds=wait)
        case 401 | 404:
            return AccountRefused(
                f"Telegram refused the token ({said}). Copy it again from @BotFather."
            )
        case 400 | 403:
            return AccountRefused(
                f"Telegram refused the chat ({said}). "
                "Check chat_id, add the bot to the chat, and send it /start there."
            )
        case 409:
            return AccountRefused(
                f"Another program takes this bot's updates ({said}). "
                "Set chat_id by hand, or make a bot for stocksync alone."
            )
    return TryAgain(f"Telegram failed ({said}).", maybe_applied=False)
