import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import TypeAdapter

from app.settings.sources import SourceSettings
from app.settings.timers import Timers
from app.sources import folder, read_source

SETTINGS = TypeAdapter(SourceSettings)


class Source:
    """Reads as a sync does: each read gets the cursor of the last one, by way of JSON."""

    def __init__(self, config):
        self.config = config
        self.cursor = "{}"

    def read(self, now=None):
        read = read_source(
            self.config,
            json.loads(self.cursor),
            now=now or datetime.now(UTC),
            timezone=ZoneInfo("Europe/Moscow"),
            timers=Timers(),
        )
        self.cursor = json.dumps(read.cursor)
        return read

    def stock(self, coverage="full", now=None):
        """The next read's figures: by SKU, or by SKU and warehouse."""
        read = self.read(now)
        assert read.coverage == coverage
        return {(sku, place) if place else sku: figure for place, sku, figure in read.rows}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "QUIET_SECONDS", 0.05)
    return lambda **table: Source(SETTINGS.validate_python(table, context={"folder": tmp_path}))
