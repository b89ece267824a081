"""The Telegram Bot API: sendMessage, getMe and getUpdates."""

import math
import re
from collections.abc import Callable
from typing import Any

from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.service import Route, Service, Site

_BOT = {"id": 100000001, "is_bot": True, "first_name": "Sandbox", "username": "sandbox_bot"}


class Telegram(Service):
    controls = (*Service.controls, "say", "migrate")

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.token = "100000001:sandbox-telegram-token"
        self.chat_id = "-1001000000001"
        self.messages: list[dict[str, Any]] = []
        """The JSON bodies of the messages that were delivered."""
        self.on_message: Callable[[str], None] | None = None
        self.revoked = False
        self.kicked = False
        self.topics_closed = False
        self.webhook_set = False
        self._former_chat_ids: set[str] = set()
        self._updates: list[dict[str, Any]] = []
        methods = {"sendMessage": self._send, "getMe": self._me, "getUpdates": self._get_updates}
        self.routes = [
            Route(verb, f"/bot(?P<token>[^/]*)/{name}", handler, empty={})
            for name, handler in methods.items()
            for verb in ("GET", "POST")
        ]

    @property
    def texts(self) -> list[str]:
        return [message["text"] for message in self.messages]

    def config(self) -> dict[str, Any]:
        """The `[alerts.telegram]` table."""
        return {"token": self.token, "chat_id": self.chat_id, "base_url": self.site.url}

    def say(self, text: str = "/start", thread_id: int | None = None) -> None:
        """A person writes in the chat."""
        chat = {"id": int(self.chat_id), "type": "supergroup", "title": "Sandbox shop"}
        with self.lock:
            number = len(self._updates) + 1
            date = int(self.site.clock().timestamp())
            message = {"message_id": number, "date": date, "chat": chat, "text": text}
            if thread_id is not None:
                message["message_thread_id"] = thread_id
            self._updates.append({"update_id": number, "message": message})

    def migrate(self, chat_id: str = "-1001000000002") -> None:
        """The group becomes a supergroup, with a new id."""
        self._former_chat_ids.add(self.chat_id)
        self.chat_id = str(chat_id)

    def state(self) -> dict[str, Any]:
        return super().state() | {"messages": self.texts}

    def admit(self, request: Request) -> None:
        if not re.fullmatch(r"\d+:[\w-]+", request.parts["token"]):
            raise Refusal(self.error(404, "Not Found"))
        if self.revoked or request.parts["token"] != self.token:
            raise Refusal(self.error(401, "Unauthorized"))

    def error(self, status: int, message: str, **parameters: int) -> Response:
        content = {"ok": False, "error_code": status, "description": message}
        return json_response(content | ({"parameters": parameters} if parameters else {}), status)

    def too_many(self, wait_seconds: float) -> Response:
        wait = math.ceil(wait_seconds)
        return self.error(429, f"Too Many Requests: retry after {wait}", retry_after=wait)

    def _arguments(self, request: Request) -> dict[str, Any]:
        return {**request.query, **self.parse(request.body, dict[str, Any])}

    def _send(self, request: Request) -> Any:
        message = self._arguments(request)
        chat_id, text = str(message.get("chat_id")), str(message.get("text") or "")
        if chat_id in self._former_chat_ids:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            return self.error(400, upgraded, migrate_to_chat_id=int(self.chat_id))
        if chat_id != str(self.chat_id):
            return self.error(400, "Bad Request: chat not found")
        if self.kicked:
            return self.error(403, "Forbidden: bot was kicked from the supergroup chat")
        if self.topics_closed and "message_thread_id" in message:
            return self.error(400, "Bad Request: TOPIC_CLOSED")
        if not text.strip():
            return self.error(400, "Bad Request: message text is empty")
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return self.error(400, "Bad Request: message is too long")
        if "parse_mode" in message and re.search("[_<]", text):
            return self.error(400, "Bad Request: can't parse entities")
        self.messages.append(message)
        if self.on_message:
            self.on_message(text)
        return {"ok": True, "result": {"message_id": len(self.messages)}}

    def _me(self, request: Request) -> Any:
        return {"ok": True, "result": _BOT}

    def _get_updates(self, request: Request) -> Any:
        if self.webhook_set:
            return self.error(409, "Conflict: can't use getUpdates method while webhook is active")
        offset = self.parse({"offset": self._arguments(request).get("offset", 0)}, dict[str, int])
        updates = [each for each in self._updates if each["update_id"] >= offset["offset"]]
        return {"ok": True, "result": updates}
