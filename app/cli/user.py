"""Who is at the terminal, for the record of what people did."""

import getpass


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "shell"
