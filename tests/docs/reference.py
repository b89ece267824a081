"""The tables of docs/configuration.md, made from the settings model.

To rewrite them: python -m tests.docs.reference
"""

import ast
import inspect
import json
import textwrap
from datetime import time, timedelta
from itertools import pairwise
from pathlib import Path

from app.settings import alerts, channels, model, service, sources, timers
from app.settings.values import Address, write_duration

PAGE = Path(__file__).parents[2] / "docs" / "configuration.md"
FIRST_HEADING = "## Top level"

# Heading: the table's class, and the class whose keys an earlier heading has listed.
TABLES = {
    "Top level": (model.Settings, None),
    "`[sync]`": (model.Sync, None),
    "`[sources.NAME]`": (sources.BaseSource, None),
    'Sources of `kind = "http"`': (sources.HttpSource, sources.BaseSource),
    "`[sources.NAME.paging]`": (sources.Paging, None),
    'Sources of `kind = "file"`': (sources.FileSource, sources.BaseSource),
    'Sources of `kind = "sql"`': (sources.SqlSource, sources.BaseSource),
    'Sources of `kind = "moysklad"`': (sources.MoySkladSource, sources.BaseSource),
    "`[channels.NAME]`": (channels.BaseChannel, None),
    'Channels of `kind = "ozon"`': (channels.OzonSettings, channels.BaseChannel),
    'Channels of `kind = "wildberries"`': (channels.WildberriesSettings, channels.BaseChannel),
    'Channels of `kind = "yandex_market"`': (channels.YandexMarketSettings, channels.BaseChannel),
    "`[[channels.NAME.warehouses]]`": (channels.WarehouseSettings, None),
    "`[alerts]`": (alerts.Alerts, None),
    "`[alerts.telegram]`": (alerts.Telegram, None),
    "`[web]`": (service.Web, None),
    "`[flower]`": (service.Flower, None),
    "`[workers]`": (service.Workers, None),
    "`[health]`": (alerts.Health, None),
    "`[timers]`": (timers.Timers, None),
}


def meanings(section):
    """The docstring under each field, a subclass's over its base's."""
    found = {}
    for owner in reversed(section.__mro__):
        if owner.__module__.startswith("app."):
            body = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0].body
            for field, after in pairwise(body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    found[field.target.id] = " ".join(after.value.value.split())
    return found


def render():
    parts = []
    for heading, (section, listed) in TABLES.items():
        known, lines = meanings(listed) if listed else {}, []
        for name, meaning in meanings(section).items():
            field = section.model_fields[name]
            if known.get(name) != meaning or listed.model_fields[name].default != field.default:
                lines.append(f"| `{field.alias or name}` | {_default(field)} | {meaning} |\n")
        parts.append(
            f"## {heading}\n\n| key | default | meaning |\n|---|---|---|\n{''.join(lines)}"
        )
    return "\n".join(parts)


def _default(field):
    if field.is_required():
        return "required"
    match value := None if field.default_factory else field.default:
        case None:
            return ""
        case timedelta():
            value = write_duration(value)
        case time():
            value = f"{value:%H:%M}"
        case Address():
            value = f"{value.host}:{value.port}"
    return f"`{json.dumps(value, default=str)}`"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(FIRST_HEADING)[0] + render())
