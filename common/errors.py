"""The errors that a command reports in one line, without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the cause; commands print it and exit with status 2."""


class WorkerError(RuntimeError):
    """A worker process is gone. Commands print the message and exit with status 1."""
