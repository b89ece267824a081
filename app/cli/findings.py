"""Draws a finding of `check` or `init`."""

from rich.text import Text

from app.channels.protocol import Finding
from app.cli.output import print_hanging
from app.redaction import redact

_STYLES = {"ok": "green", "warning": "yellow", "error": "bold red"}


def print_finding(finding: Finding) -> None:
    level = Text(f"  {finding.level:<9}", _STYLES[finding.level])
    print_hanging(level, Text(redact(finding.message)))
