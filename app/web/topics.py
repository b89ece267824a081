"""The report in words, for the page and the spreadsheet alike."""

from functools import cache
from typing import NamedTuple

from app.alerts.wording import speaking
from app.health import refusals
from app.stock.topics import Topic
from app.web.language import _, language


class Heading(NamedTuple):
    title: str
    """At most 28 characters, since it also names a sheet."""
    advice: str


def heading(topic: Topic) -> Heading:
    return {
        Topic.REFUSED: Heading(
            _("Refused by a marketplace"),
            _("Their stock is not updated. Each is retried now and then, and when it changes."),
        ),
        Topic.UNLISTED: Heading(
            _("SKUs with no offer"),
            _("If one is sold there under another name, add that name to [aliases] in the config."),
        ),
        Topic.UNKNOWN_PARTS: Heading(
            _("Unknown parts of kits"),
            _("The source has no such SKU. Mend its name in [kits], [aliases] or the exceptions."),
        ),
        Topic.UNNAMED: Heading(
            _("On sale, not in the source"),
            _("Nothing updates them. Add them to the source or [aliases], or set zero_unnamed."),
        ),
        Topic.AMBIGUOUS: Heading(
            _("Ambiguous offers"),
            _("They do not rise. Give each offer a name of its own in the seller's account."),
        ),
        Topic.DIFFERENCES: Heading(
            _("Changed by someone else"),
            _("A marketplace showed a figure that we did not send. Is another program writing?"),
        ),
        Topic.OBSERVED: Heading(
            _("Observed differences"),
            _('Nothing is written there. If our figures are the right ones, set mode = "live".'),
        ),
        Topic.SKIPPED: Heading(
            _("Unreadable rows"),
            _("Their SKUs keep their last good figures, and do not rise. Mend them in the source."),
        ),
        Topic.GUARDED: Heading(
            _("Held by a guard"),
            _("This looks like a broken export. Mend it or, if it is right, approve it."),
        ),
        Topic.HOLDS: Heading(_("Taken off sale"), _("They stay at zero until the hold ends.")),
        Topic.ORDERS: Heading(
            _("Stuck orders"),
            _("Their units stay off sale. Close each on the marketplace, or free it here."),
        ),
        Topic.REMOVED: Heading(
            _("In removed warehouses"),
            _("The warehouse has left the config. Zero them in the seller's account."),
        ),
    }[topic]


def mend(refusal: str) -> str:
    with speaking(language()):
        return refusals.mend(refusal)


def column(field: str) -> str:
    return {
        "at": _("When"),
        "channel": _("Channel"),
        "day": _("Day"),
        "desired": _("Should show"),
        "found": _("Set by"),
        "guard": _("Reason"),
        "held": _("Units"),
        "kept": _("Kept"),
        "kind": _("Reason"),
        "made_at": _("Made"),
        "name": _("SKU"),
        "names": _("Names"),
        "near_misses": _("Similar names"),
        "next_try": _("Next try"),
        "offer": _("Offer"),
        "order": _("Order"),
        "place": _("Row"),
        "reason": _("Reason"),
        "removed_at": _("Removed"),
        "reported": _("The source says"),
        "seen": _("Showed"),
        "shows": _("Shows"),
        "since": _("Since"),
        "source": _("Source"),
        "status": _("Status"),
        "times": _("Times"),
        "until": _("Until"),
        "warehouse": _("Warehouse"),
    }[field]


def cell(field: str, value: object) -> object:
    """Text where it is a code, a list or an id; figures and times stay what they are."""
    match field, value:
        case "kind" | "guard" | "found", str() | bool():
            return _meanings(language())[value]
        case "warehouse", int():
            return str(value)
        case _, list():
            return ", ".join(value)
        case _:
            return value


@cache
def _meanings(spoken: str) -> dict[str | bool, str]:
    """Kept for each language, since a spreadsheet asks for one in every row."""
    return {
        "more": _("showed more"),
        "less": _("showed less"),
        "zeroed": _("set to zero"),
        "unexplained": _("showed less, and orders are not read"),
        "emptied": _("vanished or went to zero"),
        "surge": _("rose sharply"),
        "shortage": _("cancelled for lack of stock"),
        "long_open": _("open for over a week"),
        "unknown_status": _("unknown status"),
        True: _("a zero on the marketplace"),
        False: _("a hold in stocksync"),
    }
