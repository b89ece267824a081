"""The whole of stocksync.toml, and the checks that span its tables."""

import re
from collections import Counter
from datetime import timedelta
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from app.settings.alerts import Alerts, Health
from app.settings.channels import ChannelSettings
from app.settings.service import Flower, Web, Workers
from app.settings.sources import SourceSettings
from app.settings.timers import Timers
from app.settings.values import Interval, Section, Text, span


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise ValueError("a name is up to 40 letters, digits, dashes and underscores")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]


class Sync(Section):
    interval: Interval = span("30s")
    """How often sources and orders are read."""


class Settings(Section):
    language: Literal["en", "ru"] = "en"
    """The language of alerts, the digest and the page."""
    timezone: ZoneInfo = ZoneInfo("Europe/Moscow")
    """The shop's time zone."""
    sync: Sync = Field(default_factory=Sync)
    sources: Annotated[dict[Name, SourceSettings], Field(min_length=1)]
    channels: Annotated[dict[Name, ChannelSettings], Field(min_length=1)]
    aliases: dict[Text, list[Text]] = Field(default_factory=dict)
    """For a SKU, the further offers that sell it."""
    kits: dict[Text, Annotated[dict[Text, PositiveInt], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """For an offer, the SKUs it is made of and how many of each."""
    alerts: Alerts = Field(default_factory=Alerts)
    health: Health = Field(default_factory=Health)
    workers: Workers = Field(default_factory=Workers)
    web: Web = Field(default_factory=Web)
    flower: Flower = Field(default_factory=Flower)
    timers: Timers = Field(default_factory=Timers)

    def interval_of(self, source: str) -> timedelta:
        return self.sources[source].interval or self.sync.interval

    def sources_of(self, channel: str) -> list[str]:
        return sorted({warehouse.source for warehouse in self.channels[channel].warehouses})

    def channels_of(self, source: str) -> list[str]:
        return [channel for channel in self.channels if source in self.sources_of(channel)]

    @model_validator(mode="after")
    def _warehouses_fit(self) -> Self:
        for name, channel in self.channels.items():
            if twice := _repeated([str(warehouse.id) for warehouse in channel.warehouses]):
                raise ValueError(f'channel "{name}" lists warehouse {twice} twice')
            for source in self.sources_of(name):
                if source not in self.sources:
                    raise ValueError(
                        f'channel "{name}" draws on source "{source}", which is not defined; '
                        f"the sources are: {', '.join(self.sources)}"
                    )
        warehouses = [w for channel in self.channels.values() for w in channel.warehouses]
        if twice := _repeated([w.source for w in warehouses if w.last_units]):
            raise ValueError(f'only one warehouse of source "{twice}" can have last_units')
        return self

    @model_validator(mode="after")
    def _one_recipe_an_offer(self) -> Self:
        offers = [*self.kits, *(offer for names in self.aliases.values() for offer in names)]
        if twice := _repeated(offers):
            raise ValueError(f'offer "{twice}" stands twice among the aliases and kits')
        for kit, parts in self.kits.items():
            if nested := next((part for part in parts if part in offers), None):
                raise ValueError(
                    f'kit "{kit}" holds "{nested}", which is itself a kit or an alias; '
                    "list the source's own SKUs"
                )
        return self


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
