"""Marketplaces. Each is a module that implements `protocol.Channel`."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.channels.protocol import Channel
    from app.settings.channels import ChannelSettings
    from app.settings.timers import Timers

_CLASSES = {"ozon": "Ozon", "wildberries": "Wildberries", "yandex_market": "YandexMarket"}


def open_channel(config: ChannelSettings, timers: Timers) -> Channel:
    """Makes no request, and imports only the marketplace that it needs."""
    marketplace = pkgutil.resolve_name(f"app.channels.{config.kind}:{_CLASSES[config.kind]}")
    channel: Channel = marketplace(config, timers)
    return channel
