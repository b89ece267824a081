"""`[workers]`, `[web]` and `[flower]`: the processes of the service."""

from ipaddress import ip_address
from typing import Self

from pydantic import PositiveInt, model_validator

from app.settings.values import Address, Listen, Secret, Section


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Workers(Section):
    concurrency: PositiveInt | None = None
    """A fixed number of children for each worker. Unless set, they follow the need."""
    recycle_megabytes: PositiveInt = 200
    """A child larger than this is replaced after its task."""
    kill_megabytes: PositiveInt = 600
    """Under `run`, a child larger than this is killed at once."""


class _Server(Section):
    listen: Listen
    password: Secret | None = None

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not self.password and not is_loopback(self.listen.host):
            raise ValueError(
                f"it would be open to others on {self.listen.host}; "
                f"set `password` under [{type(self).__name__.lower()}], or listen on 127.0.0.1"
            )
        return self


class Web(_Server):
    listen: Listen = Address("127.0.0.1", 8787)
    """The address of the page, `/healthz`, `/metrics` and the hook."""
    password: Secret | None = None
    """Asked for by the page and `/metrics`; needed for any address but loopback."""
    hook_token: Secret | None = None
    """Turns `POST /hooks/sync` on; callers send it as `Authorization: Bearer ...`."""


class Flower(_Server):
    listen: Listen = Address("127.0.0.1", 5555)
    """Flower's address."""
    password: Secret | None = None
    """Asked for by Flower, with the user `admin`; needed for any address but loopback."""

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if self.password and not self.password.get_secret_value().isascii():
            raise ValueError("Flower cannot check a `password` with letters beyond ASCII")
        return self
