"""The PyBullet window, run in a process of its own.

PyBullet ends its whole process when there is no display or no OpenGL, and when the window is
closed under X11. It also prints to stdout from its own threads. None of that may reach the user.
"""

import os
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from railgrind.common.errors import InputError, WorkerError
from railgrind.common.worker import Worker
from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.scenery import Scenery
from railgrind.viewer.shots import Shot


class NoWindowError(InputError):
    """A window cannot be opened. The message says why."""


class WindowClosedError(Exception):
    """The user has closed the window."""


class Slider(NamedTuple):
    """Its values are steps of a 200th of `high`. With `choices` it is a switch between those."""

    page: str
    name: str
    low: float
    high: float
    start: float  # for a switch, the number of the choice
    choices: tuple[str, ...] = ()
    endless: bool = False  # its far end stands for infinity


class WindowOptions(NamedTuple):
    camera: Camera = Camera.CHASE
    keys: str = ""  # help for keys other than the window's own
    sliders: tuple[Slider, ...] = ()


class Cue(NamedTuple):
    """What the window is to show next."""

    scenery: Scenery | None  # None keeps the last
    shot: Shot
    ghost: Shot | None
    notice: str


class Inputs(NamedTuple):
    held: frozenset[str]  # keys that are down, or were at some time since the last report
    pressed: frozenset[str]  # keys that went down since the last report
    sliders: dict[str, float]  # those that have moved since the last report
    view_yaw: float  # rad; the way the camera looks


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
            self._ask(_open_gui, layout)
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


def _open_gui(layout: WindowOptions) -> object:
    from railgrind.viewer.window.process import Gui  # it imports this module

    return Gui(layout)
