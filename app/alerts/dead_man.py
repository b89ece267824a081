"""The dead-man URL: an outside service that raises the alarm when the pings stop."""

from app.errors import Problem
from app.net import http
from app.net.failures import Failure
from app.settings.timers import Timers


def ping(url: str, timers: Timers) -> None:
    """Raises `Problem` unless it is taken."""
    try:
        status = http.request("GET", url, timers=timers).status
    except Failure as failure:
        raise Problem(f"The dead-man URL cannot be reached: {failure}") from None
    if not 200 <= status < 300:
        raise Problem(f"The dead-man URL answered HTTP {status}. Copy it again from its service.")
