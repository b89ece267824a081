"""`stocksync mute` and `notify`."""

import sys
from datetime import timedelta

import click

from app.alerts import courier, mutes, outbox, telegram
from app.cli.output import err, out
from app.cli.user import user
from app.db import actions
from app.db.engine import transaction
from app.errors import ConfigError
from app.health.kinds import KINDS, Telling
from app.local import servers
from app.settings.faults import nearest
from app.settings.loading import current
from app.settings.values import parse_duration, write_duration

_MUTABLE = sorted(kind for kind, telling in KINDS.items() if telling is not Telling.DIGEST)


@click.command(epilog=f"Kinds: {', '.join(_MUTABLE)}.")
@click.argument("kind")
@click.option(
    "--for",
    "length",
    type=parse_duration,
    metavar="TIME",
    default="2h",
    help="Like 30m or 1d; 2h unless set.",
)
@click.option("--off", is_flag=True, help="End the mute.")
def mute(kind: str, length: timedelta, off: bool) -> None:
    """Silence one kind of alert for a time. `status` and /healthz still show it."""
    kind = kind.strip().lower().replace("-", "_")
    if kind not in _MUTABLE:
        hint = f" Did you mean {meant}?" if (meant := nearest(kind, _MUTABLE)) else ""
        raise ConfigError(
            f'There is no kind of alert "{kind}".{hint} The kinds are: {", ".join(_MUTABLE)}.'
        )
    duration = timedelta() if off else length
    timezone = current().timezone
    with servers.running(), transaction() as db:
        until = mutes.mute(db, kind, duration).astimezone(timezone)
        how = f"--for {write_duration(duration)}" if duration else "--off"
        actions.record(db, user(), f"mute {kind} {how}")
    if duration:
        out.print(f"Alerts of the kind {kind} are muted until {until:%Y-%m-%d %H:%M}.")
    else:
        out.print(f"Alerts of the kind {kind} are sent again.")


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def notify(words: tuple[str, ...]) -> None:
    """Post a message to every alert destination. Exit 1 unless it has reached them all."""
    # An argument in another encoding holds surrogates, which PostgreSQL would refuse.
    text = " ".join(words).strip().encode(errors="replace").decode()
    if not text or not telegram.fits(text):
        raise ConfigError(f"A message has 1 to {telegram.LONGEST_TEXT:,} characters.")
    settings = current()
    if not settings.alerts.telegram and not settings.alerts.urls:
        raise ConfigError(settings.alerts.gaps()[0])
    with servers.running():
        with transaction() as db:
            outbox.reopen(db, settings)
            posted = outbox.post(db, settings, text)
        courier.deliver(settings)
        with transaction() as db:
            fates = outbox.fates(db, settings, posted)
    for name, status, reason in fates:
        if status == "sent":
            out.print(f"Sent to {name}.")
        elif status == "dead":
            err.print(f"No reply from {name}. If it has not arrived: stocksync dead-letters list")
        else:
            err.print(f"Not yet sent to {name}; the service keeps trying. {reason or ''}".strip())
    sys.exit(0 if all(status == "sent" for _, status, _ in fates) else 1)
