"""What could not be done or said: dead letters, and alerts that do not get out."""

from collections.abc import Iterator

from app.alerts import destinations, outbox
from app.alerts.retelling import retold
from app.alerts.wording import _
from app.health.facts import Facts
from app.health.kinds import Condition, lines

_NAME_THEIR_LETTERS = {
    "source_failing",
    "channel_refused",
    "channel_failing",
    "throttled",
    "alerts_undelivered",
}


def check(facts: Facts, found: list[Condition]) -> Iterator[Condition]:
    undelivered = list(_undelivered(facts))
    yield from undelivered
    covered = {
        each.subject
        for each in [*found, *undelivered]
        if each.kind in _NAME_THEIR_LETTERS and not each.notice
    }
    yield from _dead_letters(facts, covered)


def _undelivered(facts: Facts) -> Iterator[Condition]:
    for destination in destinations.configured(facts.settings.alerts, facts.settings.timers):
        own = outbox.gate(facts.settings, destination)
        gate = facts.gates.get((own.owner, own.lane))
        if not gate or not gate.cause or destination.name not in outbox.awaiting(facts.db):
            continue
        if gate.cause == "throttled" and gate.blocked_until - gate.closed_since < (
            facts.limits.silence
        ):
            continue
        yield Condition(
            "alerts_undelivered",
            destination.name,
            lines(
                _(
                    "Alerts cannot be delivered to {name}: {error}",
                    name=destination.name,
                    error=retold(gate.reason),
                ),
                _("They are kept, and sent when it answers. Syncing goes on."),
                _("Mend its settings or set a proxy, then run: stocksync check"),
            ),
        )


def _dead_letters(facts: Facts, covered: set[str]) -> Iterator[Condition]:
    if not facts.dead_letters:
        return
    own = [each for each in facts.dead_letters if each.subject not in covered]
    letters = own or facts.dead_letters
    findings = [
        _(
            "Dead letter {id}: {task} has used up its tries: {error}",
            id=str(each.id),
            task=f"{each.task} {each.subject}".strip(),
            error=retold(each.error),
        )
        for each in letters[:5]
    ]
    yield Condition(
        "dead_letter",
        "",
        lines(
            *findings,
            _("No figure is lost: what was to be sent still waits."),
            _("Run: stocksync dead-letters show {id}, then retry or drop", id=str(letters[0].id)),
        ),
        folded=not own,
        news_at=max(each.first_at for each in letters),
        raised=True,
    )
