"""The one error that stands for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the cause; commands print it and exit with status 2."""
