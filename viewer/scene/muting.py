"""Bullet prints warnings with C's printf, where they would land amid the user's own output."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_C = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@contextmanager
def muted() -> Iterator[list[str]]:
    """Afterwards, the list holds the lines that were kept from standard output."""
    lines: list[str] = []
    with tempfile.TemporaryFile() as file:
        _C.fflush(None)
        output = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            yield lines
        finally:
            _C.fflush(None)
            os.dup2(output, 1)
            os.close(output)
            file.seek(0)
            lines += file.read().decode(errors="replace").splitlines()
