"""What several commands say alike."""

from datetime import datetime, tzinfo

from app.stock.holds import Hold


def describe_hold(hold: Hold, zone: tzinfo) -> str:
    if hold.found:
        seen = when(hold.made_at, zone)
        return f"a zero set on the marketplace (seen {seen}), until the source changes"
    bounds = [f'"{hold.name}"' if hold.name else "everything"]
    bounds += [f'on "{hold.channel}"'] if hold.channel else []
    bounds += [f"in warehouse {hold.warehouse}"] if hold.warehouse else []
    until = when(hold.until, zone) if hold.until else "released"
    return f"a hold of {' '.join(bounds)}, until {until}"


def when(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%d %b %H:%M:%S}"
