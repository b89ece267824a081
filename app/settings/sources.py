"""`[sources.NAME]`: where stock comes from."""

import contextlib
import re
from datetime import time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    ValidationInfo,
    model_validator,
)

from app.redaction import protect
from app.settings.values import (
    Count,
    Header,
    Interval,
    LocalPath,
    Proxy,
    Secret,
    Section,
    Text,
    Url,
    beside_config,
    parse_duration,
    parse_time_of_day,
    protect_url,
    span,
)

_SQL_TEXTS_AND_COMMENTS = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)


def _parse_lag(value: object) -> time | timedelta:
    if isinstance(value, time):
        return value
    next_day = re.fullmatch(r"next\s+(.*)", str(value).strip().lower())
    if next_day and (at := parse_time_of_day(next_day[1])):
        return at
    try:
        return parse_duration(value)
    except ValueError as error:
        raise ValueError(f'{error}, or a time on the next day like "next 10:00"') from None


def _table_or_text(body: object) -> object:
    if not isinstance(body, dict | str | None):
        raise ValueError("must be a table, like { limit = 1000 }, or a text")
    return body


def _database_url(url: str, info: ValidationInfo) -> str:
    if not re.match(r"[\w+]+://", url):
        raise ValueError('must be a database URL, like "postgresql://reader@host/warehouse"')
    if file := re.fullmatch(r"(sqlite[\w+]*:///)([^?]+).*", url, re.DOTALL):
        return f"{file[1]}{beside_config(Path(file[2]), info)}"
    if password := re.match(r"[\w+]+://[^:/]*:(.*)@", url):
        protect(password[1])
        if "@" in password[1]:
            raise ValueError("has an @ in its password; give that apart, as password = ...")
    with contextlib.suppress(ValueError):
        protect_url(url)
    return url


def _one_statement(query: str) -> str:
    """A second statement could end the read-only transaction."""
    if ";" in _SQL_TEXTS_AND_COMMENTS.sub(" ", query).rstrip("; \t\r\n"):
        raise ValueError("must be a single statement; remove what follows the semicolon")
    return query


class Columns(Section):
    """How a table is read, where its headers do not say."""

    sku: str | None = None
    """The column that names the goods."""
    quantity: str | None = None
    """The column that holds the figure."""
    warehouse: str | None = None
    """The column that names the warehouse."""
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The encoding of a text that is not UTF-8, such as `cp1251`."""


class BaseSource(Columns):
    interval: Interval | None = None
    """How often it is read; `sync.interval` unless set."""
    timeout: Interval = span("30s")
    """Longest wait for one reply or query."""
    figure: Literal["on_hand", "free"] = "on_hand"
    """`on_hand`: what is on the shelf. `free`: the source reserves orders itself."""
    order_lag: Annotated[time | timedelta, BeforeValidator(_parse_lag)] | None = None
    """When the source knows of an order: `next 10:00` for `on_hand`, `15m` for `free`."""
    max_age: Interval = span("1h")
    """Figures older than this are stale: their listings do not rise."""

    @property
    def lag(self) -> time | timedelta:
        """A duration, or a time of the next calendar day."""
        if self.order_lag is not None:
            return self.order_lag
        return time(10) if self.figure == "on_hand" else timedelta(minutes=15)


class Login(Section):
    """How a web service is reached: with a token, or with a user and a password."""

    token: Secret | None = None
    """Sent as `Authorization: Bearer ...`."""
    user: Text | None = None
    """The user for basic authentication."""
    password: Secret | None = None
    """That user's password."""
    proxy: Proxy | None = None
    """An HTTP or SOCKS proxy, such as `socks5h://host:1080`."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.token and self.user:
            raise ValueError("takes either token or user, not both")
        if self.password and not self.user:
            raise ValueError("has a password but no user")
        return self


class WebSource(Login, BaseSource):
    headers: dict[str, Header] = Field(default_factory=dict)
    """Sent with every request."""
    items: Text | None = None
    """Where the list stands in the JSON, such as `result.rows`."""


class Paging(Section):
    """How the pages of a long JSON list are asked for."""

    kind: Literal["page", "offset", "cursor", "link"]
    """By page number, by rows to skip, by a cursor in the reply, or by a link in it."""
    parameter: Text | None = None
    """Carries the page, offset or cursor; named like `kind` unless set."""
    send_in: Literal["query", "body"] | None = None
    """Where `parameter` goes: in the body where there is one, unless set."""
    start: Count | None = None
    """The first page or offset: 1 and 0 unless set."""
    next: Text | None = None
    """Where the cursor or link stands in the reply; for a link, the `Link` header unless set."""
    total: Text | None = None
    """Where the number of all rows stands in the reply; a read with fewer fails."""

    @model_validator(mode="after")
    def _next_fits(self) -> Self:
        if self.kind == "cursor" and not self.next:
            raise ValueError('needs next: where the cursor stands in the reply, like "meta.cursor"')
        if self.next and self.kind in ("page", "offset"):
            raise ValueError('takes next only with kind "cursor" or "link"')
        return self


class HttpSource(WebSource):
    kind: Literal["http"]
    url: Url
    """The address that answers with the stock."""
    method: Literal["GET", "POST"] | None = None
    """`POST` where there is a `body`, and `GET` otherwise, unless set."""
    body: Annotated[dict[str, Any] | str | None, BeforeValidator(_table_or_text)] = None
    """A table, sent as JSON, or a text, sent as it is."""
    paging: Paging | None = None

    @model_validator(mode="after")
    def _room_for_paging(self) -> Self:
        paging = self.paging
        in_body = paging and paging.kind != "link" and paging.send_in != "query"
        if in_body and isinstance(self.body, str):
            raise ValueError('cannot page in a text body; make it a table or set send_in = "query"')
        if paging and paging.send_in == "body" and self.body is None:
            raise ValueError("pages in the body but has none; add body = {}")
        return self


class FileSource(WebSource):
    kind: Literal["file"]
    path: LocalPath | None = None
    """The export, or a pattern with `*` or `?` for several."""
    url: Url | None = None
    """The export's address, in place of `path`."""
    alert_after: Interval = span("1h")
    """No new export for this long raises an alert."""
    max_age: Interval = span("1d")
    """An export older than this is stale: its listings do not rise."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError('needs either path or url, like path = "exports/stock.xlsx"')
        return self


class SqlSource(BaseSource):
    kind: Literal["sql"]
    url: Annotated[str, AfterValidator(_database_url)]
    """An SQLAlchemy URL, such as `postgresql://reader@host/warehouse`."""
    password: Secret | None = None
    """The password as it is; inside `url` it would need percent-encoding."""
    query: Annotated[Text, AfterValidator(_one_statement)]
    """One statement that gives the SKU, the quantity and perhaps the warehouse."""


class MoySkladSource(Login, BaseSource):
    kind: Literal["moysklad"]
    sku: Literal["article", "code", "externalCode", "barcode"] = "article"
    """The field that names the goods. Goods with no article go by their code."""
    figure: Literal["on_hand", "free"] = "free"
    """`free`: stock less reserves. `on_hand`: what is on the shelf."""
    base_url: Url = "https://api.moysklad.ru/api/remap/1.2"
    """The API's address."""
    requests_per_minute: PositiveFloat = 220
    """The limit to stay under: 11 calls in 3 seconds for a user's token."""
    catalogue_interval: Interval = span("1h")
    """How often all goods are read; in between, only those that changed."""

    @model_validator(mode="after")
    def _logs_in(self) -> Self:
        if not (self.token or self.password):
            raise ValueError('needs a token, like token = "${MOYSKLAD_TOKEN}"')
        return self


SourceSettings = Annotated[
    HttpSource | FileSource | SqlSource | MoySkladSource, Field(discriminator="kind")
]
