"""Writes the config, shows the dry run, and asks whether to go live."""

from app import logs
from app.cli.interview.asking import Asker
from app.cli.output import busy, out
from app.cli.sync import print_preview
from app.errors import Problem
from app.jobs.preview import preview
from app.local import servers
from app.redaction import redact
from app.settings.loading import load
from app.setup.draft import Draft

_CHANGES_SHOWN = 10
_MODES = {
    "observe": "Observe: report what differs and write nothing, so your old tool can go on",
    "live": "Go live: write stock to the marketplaces. Switch the old tool off first",
}


def finish(ask: Asker, draft: Draft, command: str) -> bool:
    """Returns whether the dry run found nothing wrong. `command` is how stocksync is typed."""
    ask.topic("A dry run")
    if draft.path.exists():
        out.print(f"The former config is kept as {draft.back_up().name}.")
    # A running service follows the file, so until the choice is made the file only observes.
    draft.set_mode("observe")
    draft.save()
    out.print(f"Wrote {draft.path}, set to observe for now.")
    fine = _dry_run()

    mode = ask.choose("mode", "How do you want to start?", _MODES, "observe")
    if mode == "live" and (fine or ask.confirm("Despite the errors above?", default=False)):
        draft.set_mode(mode)
        draft.save()
        out.print("\nSet to live. Nothing has been written to a marketplace yet.")
    else:
        out.print(f'\nSet to observe. To go live, set mode = "live" in {draft.path.name}.')
    steps = {
        "check": "try every setting again",
        "run --once": "sync once, and stop",
        "run": "keep syncing, with a page that says whether all is well",
    }
    out.print("Next:" if fine else "Mend the errors above. Then:")
    for step, meaning in steps.items():
        out.print(f"  {command} {step:<12}{meaning}")
    return fine


def _dry_run() -> bool:
    logs.configure("ERROR")
    try:
        with servers.running(), busy("Reading offers, orders and what the marketplaces show"):
            result = preview(load(), most=_CHANGES_SHOWN)
    except Problem as problem:
        out.print(redact(str(problem)), style="red")
        return False
    print_preview(result)
    unmatched = [row for row in result.warehouses if not row.matched]
    for row in unmatched:
        out.print(f"Nothing matches in warehouse {row.id}; `check` shows why.", style="red")
    return not (result.problems or result.guarded or unmatched)
