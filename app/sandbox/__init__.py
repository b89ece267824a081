"""Stand-ins for the outside services, on one loopback port. Imports nothing else from app."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from app.sandbox.account import Account
from app.sandbox.control import Control
from app.sandbox.moysklad import MoySklad
from app.sandbox.ozon import Ozon
from app.sandbox.server import Server
from app.sandbox.service import Service, Site
from app.sandbox.sinks import DeadMan, Sentry
from app.sandbox.telegram import Telegram
from app.sandbox.wildberries import Wildberries
from app.sandbox.wms import Wms
from app.sandbox.yandex_market import YandexMarket

S = TypeVar("S", bound=Service)
A = TypeVar("A", bound=Account)


class Sandbox:
    """Serves for the length of a `with` block. `clock` times orders, keys and read-back lag."""

    def __init__(self, port: int = 0, clock: Callable[[], datetime] | None = None) -> None:
        self._server = Server(port)
        self.url = self._server.url
        self.site = Site(self.url, clock or (lambda: datetime.now(UTC)))
        self.services: dict[str, Service] = {}
        self._server.services.append(Control(self.site, self.services))
        self.wms = self.add("wms", Wms(self.site))
        self.telegram = self.add("telegram", Telegram(self.site))
        self.dead_man = self.add("dead_man", DeadMan(self.site))
        self.sentry = self.add("sentry", Sentry(self.site))

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        for service in self.services.values():
            service.heal()

    def add(self, name: str, service: S) -> S:
        """Serves its routes, and offers it to the control API under `name`."""
        self.services[name] = service
        self._server.services.append(service)
        return service

    def ozon(self, **options: Any) -> Ozon:
        """A new account; see `Ozon` for the options."""
        return self._open(Ozon, options)

    def wildberries(self, **options: Any) -> Wildberries:
        """A new account; see `Wildberries` for the options."""
        return self._open(Wildberries, options)

    def yandex_market(self, **options: Any) -> YandexMarket:
        """A new account; see `YandexMarket` for the options."""
        return self._open(YandexMarket, options)

    def moysklad(self, **options: Any) -> MoySklad:
        """The one MoySklad account; see `MoySklad` for the options."""
        return self.add("moysklad", MoySklad(self.site, **options))

    def _open(self, marketplace: type[A], options: dict[str, Any]) -> A:
        number = 1 + sum(isinstance(each, marketplace) for each in self.services.values())
        name = marketplace.kind if number == 1 else f"{marketplace.kind}-{number}"
        return self.add(name, marketplace(self.site, number, **options))
