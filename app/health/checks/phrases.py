"""What several checks say alike."""

from app.alerts.wording import _, spelled
from app.health.facts import COUNTED_UP_TO, Facts


def counted(count: int) -> str:
    return f"{spelled(count)}{'+' if count >= COUNTED_UP_TO else ''}"


def step(lane: str) -> str:
    return {
        "sync": _("reading the source"),
        "write": _("writing stock"),
        "orders": _("reading orders"),
        "catalogue": _("reading the catalogue"),
        "read_back": _("reading stock back"),
    }[lane]


def backlog(facts: Facts, channel: str) -> str | None:
    if not (waiting := facts.total(channel, "waiting")):
        return None
    return _(
        "Changes waiting: {waiting}, sell-outs among them: {sold_out}. Nothing is lost.",
        waiting=counted(waiting),
        sold_out=counted(facts.total(channel, "sold_out")),
    )


def letters(facts: Facts, subject: str) -> str | None:
    numbers = [str(each.id) for each in facts.dead_letters if each.subject == subject]
    if not numbers:
        return None
    return _("Dead letters, which close when it works again: {ids}", ids=", ".join(numbers))
