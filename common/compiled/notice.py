"""Explaining the wait for the compiler, on stderr."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_INTERVAL = 5.0  # s of waiting from one line to the next


class _Notice:
    def __init__(self) -> None:
        self._waited, self._lines, self._is_shown = 0.0, 0, False

    @contextmanager
    def shown(self, kernel: str) -> Iterator[None]:
        if self._is_shown:  # one kernel has called another
            yield
            return
        if not self._lines:
            self._say("compiling the simulation; later runs reuse it")
        over, origin = threading.Event(), time.monotonic() - self._waited
        ticker = threading.Thread(target=self._tick, args=(kernel, origin, over), daemon=True)
        self._is_shown = True
        ticker.start()
        try:
            yield
        finally:
            over.set()
            ticker.join()
            self._waited, self._is_shown = time.monotonic() - origin, False

    def _tick(self, kernel: str, origin: float, over: threading.Event) -> None:
        while not over.wait(origin + self._lines * _INTERVAL - time.monotonic()):
            self._say(f"compiling {kernel.strip('_')}, {self._lines * _INTERVAL:.0f} s so far")

    def _say(self, text: str) -> None:
        self._lines += 1
        _print(f"railgrind: {text}")


def _print(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


shown = _Notice().shown
