"""Yandex Market's warehouses, and the route to each.

A business with warehouse groups is written to shop by shop (v2), and one without by warehouse
(v3). Only the whole v2 list tells which it is, so rows are gathered in the cursor until the end.
"""

from collections.abc import Iterator
from typing import Self

import msgspec
from msgspec import Struct

from app.channels.paging import Walk
from app.channels.protocol import Cursor, Page, Warehouse
from app.channels.replies import Rejected
from app.channels.yandex_market_api import Paged, Result, YandexMarketApi
from app.settings.channels import YandexMarketSettings

_PAGE = 30


class Route(Struct):
    business: int
    campaign: int | None
    """The shop to write through, where the business has groups."""
    members: list[int]
    """The warehouses that share its figure, itself among them."""
    campaigns: list[int]
    """The shops that sell from those."""
    other_members: list[int]
    other_campaigns: list[int]

    @classmethod
    def of(cls, warehouse: Warehouse) -> Self:
        return msgspec.convert(warehouse.route, cls)


class _Group(Struct):
    id: int


class _Status(Struct):
    status: str


class _Model(Struct):
    apiAvailability: str
    campaignId: int | None = None


class _Row(Struct):
    """Of either list."""

    id: int
    name: str
    campaignId: int | None = None
    groupInfo: _Group | None = None
    status: _Status | None = None
    models: list[_Model] = []


class _Rows(Paged):
    warehouses: list[_Row]


class _Progress(Struct):
    business: int | None
    walk: Walk
    rows: dict[str, list[_Row]]
    """By the version of their list."""


def read_warehouses(
    api: YandexMarketApi, config: YandexMarketSettings, cursor: Cursor | None
) -> Page[Warehouse]:
    fresh = _Progress(config.business_id, Walk([{"v": "v2"}, {"v": "v3"}]), {"v2": [], "v3": []})
    progress = fresh if cursor is None else msgspec.convert(cursor, _Progress)
    if progress.business is None:
        progress.business = api.find_business()
        return Page([], msgspec.to_builtins(progress))

    version = progress.walk.leg["v"]
    page = _list(api, progress.business, version, progress.walk.token)
    progress.rows[version] += page.warehouses
    onward = progress.walk.page([], page.token).next
    grouped = any(row.groupInfo for row in progress.rows["v2"])
    if onward and (page.token or not grouped):
        progress.walk = Walk.resume(onward)
        return Page([], msgspec.to_builtins(progress))
    configured = [warehouse.id for warehouse in config.warehouses]
    return Page(list(_warehouses(progress.business, progress.rows, grouped, configured)))


def _list(api: YandexMarketApi, business: int, version: str, token: str | None) -> _Rows:
    path = f"/{version}/businesses/{business}/warehouses"
    body = {"components": ["STATUS"]} if version == "v2" else {}
    try:
        return api.call("POST", path, body, Result[_Rows], limit=_PAGE, pageToken=token).result
    except Rejected as rejected:
        # v2 is meant for businesses with groups, and may refuse one that has none.
        if version == "v2" and token is None and rejected.reply.status == 400:
            return _Rows([])
        raise


def _warehouses(
    business: int, lists: dict[str, list[_Row]], grouped: bool, configured: list[int]
) -> Iterator[Warehouse]:
    rows = lists["v2" if grouped else "v3"]
    shops = {
        (row.id, campaign)
        for row in (*lists["v2"], *lists["v3"])
        for campaign in (row.campaignId, *(model.campaignId for model in row.models))
        if campaign
    }
    for row in rows:
        members = [r.id for r in rows if r is row or (r.groupInfo and r.groupInfo == row.groupInfo)]
        route = Route(
            business,
            campaign=row.campaignId if grouped else None,
            members=members,
            campaigns=sorted({campaign for id, campaign in shops if id in members}),
            other_members=[other.id for other in rows if other.id not in members],
            other_campaigns=sorted({campaign for id, campaign in shops if id not in members}),
        )
        written = next((id for id in configured if id in members), row.id)
        yield Warehouse(row.id, row.name, _problem(row, written), msgspec.to_builtins(route))


def _problem(row: _Row, written: int) -> str | None:
    if written != row.id:
        return f"It is in one group with warehouse {written} and shares its figure; keep only one"
    if row.status and row.status.status == "DISABLED_MANUALLY":
        return "It is switched off in the Yandex Market cabinet"
    if row.models and not any(model.apiAvailability == "AVAILABLE" for model in row.models):
        return f"Yandex Market gives its API as {row.models[0].apiAvailability}, not as available"
    return None
