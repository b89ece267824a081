"""How this stocksync is typed, for a hint that can be pasted."""

import shlex
import shutil
from pathlib import Path


def invocation(*, from_anywhere: bool = False) -> str:
    """From a checkout, stocksync is not on the PATH."""
    script = Path(__file__).parents[2] / "bin" / "stocksync"
    if shutil.which("stocksync") or not script.exists():
        return "stocksync"
    if not from_anywhere and script.parent.parent.is_relative_to(Path.cwd()):
        script = script.relative_to(Path.cwd())
    return shlex.quote(str(script))
