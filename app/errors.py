"""Errors that are expected: each is shown as one message, never as a traceback."""


class Problem(Exception):
    """Something went wrong. The message gives the cause and, where there is one, the mend."""

    exit_code = 1


class ConfigError(Problem):
    """Wrong usage, or a wrong setting."""

    exit_code = 2
