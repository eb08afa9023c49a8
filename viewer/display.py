"""What an env's `render` draws with. It changes nothing that it is given."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.sim.bullet.world import World
from railgrind.sim.telemetry import Telemetry
from railgrind.viewer.avatar.figure import Figure
from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.props import PropReader
from railgrind.viewer.scene.scale import scale_of
from railgrind.viewer.scene.scenery import Scenery, build_scenery
from railgrind.viewer.shots import Follower, Shot
from railgrind.viewer.video.offscreen import Offscreen, Pixels
from railgrind.viewer.video.overlay import with_hud
from railgrind.viewer.window.messages import WindowOptions
from railgrind.viewer.window.window import NoWindowError, Window, WindowClosedError

FRAME_SIZE = (480, 272)  # pixels; video codecs like multiples of 16


class SceneState(NamedTuple):
    course: Course
    now: Telemetry
    config: Config
    lent_world: World | None  # where a user may have added bodies
    seat: int = 0
    rivals: Sequence[Telemetry] = ()


class Display:
    def __init__(self, windowed: bool, figure: Figure | None) -> None:
        self._offscreen = None if windowed else Offscreen()
        self._window: Window | None = None
        self._wants_window, self._figure = windowed, figure
        self._followed: dict[int, tuple[Follower, Scenery]] = {}
        self._props = PropReader()

    def render(self, index: int, moment: SceneState) -> Pixels | None:
        """The picture of env `index`; or None, having shown it in the window if there is one."""
        if self._offscreen is not None:
            scenery, shot = self._shoot(index, moment)
            frame = self._offscreen.picture(scenery, shot, Camera.CHASE, FRAME_SIZE, index)
            return with_hud(frame, shot.readout)
        if self._wants_window:
            try:
                self._window = self._window or Window(WindowOptions())
                self._window.show(*self._shoot(index, moment))
            except WindowClosedError:
                self._wants_window = False
            except NoWindowError as error:
                self._wants_window = False
                warnings.warn(
                    f'{error}, so render_mode="human" shows nothing; "rgb_array" needs no window',
                    stacklevel=4,
                )
        return None

    def close(self) -> None:
        for screen in (self._offscreen, self._window):
            if screen is not None:
                screen.close()

    def _shoot(self, index: int, moment: SceneState) -> tuple[Scenery, Shot]:
        course, now, config, lent_world, seat, rivals = moment

        def suits(follower: Follower, scenery: Scenery) -> bool:
            same = follower.course is course and follower.seat == seat
            return same and scenery.scale == scale_of(config)

        if index not in self._followed or not suits(*self._followed[index]):
            shared = (built for other, built in self._followed.values() if suits(other, built))
            scenery = next(shared, None) or build_scenery(course, config=config)
            self._followed[index] = Follower(course, self._figure, seat), scenery
        follower, scenery = self._followed[index]
        shot = follower.shoot(now, config, rivals)
        if lent_world is None:
            return scenery, shot
        if shot.is_cut:
            self._props = PropReader()
        return scenery, shot._replace(props=self._props.read(lent_world))
