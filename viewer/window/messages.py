"""What passes between the window and its process."""

from typing import NamedTuple

from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.scenery import Scenery
from railgrind.viewer.shots import Shot


class Slider(NamedTuple):
    """Its values are steps of a 200th of `high`. With `choices` it is a switch between those."""

    page: str
    name: str
    low: float
    high: float
    start: float  # for a switch, the number of the choice
    choices: tuple[str, ...] = ()
    endless: bool = False  # its far end stands for infinity
    unit: float = 1.0  # in which its value is shown, as a multiple of the value's own


class WindowOptions(NamedTuple):
    camera: Camera = Camera.CHASE
    keys: str = ""  # help for keys other than the window's own
    sliders: tuple[Slider, ...] = ()
    unit: str = "metres"  # of the lengths that are shown; a key of `METRES_IN`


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
