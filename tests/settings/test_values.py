import pytest

from app.settings.sources import BaseSource
from app.settings.values import parse_duration, write_duration


@pytest.mark.parametrize("text", ["0s", "1500ms", "90s", "15m", "26h", "2d"])
def test_a_duration_is_written_as_it_is_read(text):
    assert write_duration(parse_duration(text)) == text


@pytest.mark.parametrize("lag", ["next 24:00", "next 10:60"])
def test_a_lag_at_a_time_that_no_day_has_is_shown_how_to_write_one(lag):
    with pytest.raises(ValueError, match='like "next 10:00"'):
        BaseSource(order_lag=lag)
