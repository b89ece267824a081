"""`[channels.NAME]`: marketplace accounts and their warehouses."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from app.settings.values import (
    Count,
    Duration,
    Interval,
    LocalPath,
    Secret,
    Section,
    Text,
    Url,
    span,
)


class Rules(Section):
    """What is offered of the free stock. They apply in this order."""

    buffer: Count | None = None
    """Units kept back."""
    percent: Annotated[int, Field(ge=0, le=100)] | None = None
    """The share of the rest that is offered, rounded down."""
    zero_below: Count | None = None
    """A figure under this is offered as zero."""
    cap: Count | None = None
    """The most that is offered."""


class WarehouseSettings(Rules):
    id: Annotated[int, Field(gt=0, lt=2**63)]
    """The marketplace's number for the warehouse; `stocksync check` lists them."""
    source: Text
    """The source it draws on."""
    from_: Annotated[list[Text], Field(min_length=1)] | None = Field(default=None, alias="from")
    """The source's warehouses to add up; needed where it has several."""
    mode: Literal["live", "observe"] = "live"
    """`observe` counts its orders and reports differences, and writes nothing."""
    exceptions: LocalPath | None = None
    """A table of SKUs with their own `buffer`, `percent`, `zero_below` or `cap`."""
    last_units: Count = 0
    """With this many units or fewer left, only this warehouse offers them."""
    zero_unnamed: bool = False
    """Write zero for offers in stock here that the source has never named."""


class BaseChannel(Section):
    warehouses: Annotated[list[WarehouseSettings], Field(min_length=1)]
    """The warehouses to keep in sync."""
    orders: bool = True
    """Read this account's orders and keep their units off sale."""
    item_cooldown: Duration = span("0s")
    """The least time between two writes of one listing."""
    reads_per_minute: PositiveFloat | None = None
    """Replaces the marketplace's limits on reading, for a sandbox."""
    catalogue_interval: Interval = span("15m")
    """How often the list of offers is read."""
    read_back_interval: Interval = span("1h")
    """How often every listing is compared with the marketplace."""
    read_back_lag: Duration = span("2m")
    """How long a write may take to show when read back."""


class OzonSettings(BaseChannel):
    kind: Literal["ozon"]
    client_id: Text
    """The account's Client-Id."""
    api_key: Secret
    """The account's Api-Key."""
    base_url: Url = "https://api-seller.ozon.ru"
    """The API's address."""
    requests_per_minute: PositiveFloat = 80
    """The limit on writes to stay under."""
    item_cooldown: Duration = span("30s")
    """The least time between two writes of one listing."""


class WildberriesSettings(BaseChannel):
    kind: Literal["wildberries"]
    token: Secret
    """An API token of the categories Marketplace and Content, not read-only."""
    base_url: Url | None = None
    """When set, replaces every Wildberries host."""
    requests_per_minute: PositiveFloat = 300
    """The limit that stock reads and writes share; at most 150 with a base token."""


class YandexMarketSettings(BaseChannel):
    kind: Literal["yandex_market"]
    api_key: Secret
    """An Api-Key that may manage offers and read orders."""
    business_id: Annotated[int, Field(gt=0, lt=2**63)] | None = None
    """The business (cabinet) that the key belongs to; found from the key unless set."""
    base_url: Url = "https://api.partner.market.yandex.ru"
    """The API's address."""
    requests_per_minute: PositiveFloat = 50
    """The limit on writes to stay under."""
    read_back_lag: Duration = span("10m")
    """How long a write may take to show when read back."""


ChannelSettings = Annotated[
    OzonSettings | WildberriesSettings | YandexMarketSettings, Field(discriminator="kind")
]
