"""The PyBullet window, run in a process of its own.

PyBullet ends its whole process when there is no display or no OpenGL, and when the window is
closed under X11. It also prints to stdout from its own threads. None of that may reach the user.
"""

import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

from railgrind.common.errors import InputError, WorkerError
from railgrind.common.worker import Worker
from railgrind.viewer.scene.scenery import Scenery
from railgrind.viewer.shots import Shot
from railgrind.viewer.window.messages import Cue, Inputs, WindowOptions
from railgrind.viewer.window.process import Gui


class NoWindowError(InputError):
    """A window cannot be opened. The message says why."""


class WindowClosedError(Exception):
    """The user has closed the window."""


_open_windows: "weakref.WeakSet[Window]" = weakref.WeakSet()


class Window:
    def __init__(self, layout: WindowOptions) -> None:
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise NoWindowError("there is no display (DISPLAY is not set)")
        if any(window.is_open for window in _open_windows):
            raise NoWindowError("this process already has a window open")
        self._worker = Worker(quiet=True)
        self._scenery: Scenery | None = None
        try:
            self._ask(Gui, layout)
        except WindowClosedError:
            display = os.environ.get("DISPLAY", "")
            raise NoWindowError(
                f"the display {display!r} cannot be reached or has no OpenGL"
            ) from None
        _open_windows.add(self)

    def show(
        self, scenery: Scenery, shot: Shot, ghost: Shot | None = None, notice: str = ""
    ) -> Inputs:
        """Play the motion since the last shot, and return when it is due to end in real time."""
        cue = Cue(None if scenery is self._scenery else scenery, shot, ghost, notice)
        self._scenery = scenery
        inputs: Inputs = self._ask("show", cue)
        return inputs

    @property
    def is_open(self) -> bool:
        return self._worker.stop.alive

    def close(self) -> None:
        self._worker.stop()

    def _ask(self, what: str | Callable[..., object], message: WindowOptions | Cue) -> Any:
        try:
            return self._worker.call(what, message)
        except WorkerError:
            raise WindowClosedError from None
        except Exception:
            self.close()
            raise
