"""The window's process: it takes cues, and answers each with the user's inputs."""

import faulthandler
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pybullet

from railgrind.common.schema import Floats
from railgrind.viewer.racers import Avatar, Racers, covering_rivals
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.cameras import Camera, View, is_in_the_way
from railgrind.viewer.scene.prop_bodies import PropBodies
from railgrind.viewer.scene.rail_dots import DOT_WIDTH
from railgrind.viewer.scene.scenery import MOST_TRIANGLES, Floor, Scenery
from railgrind.viewer.scene.stage import SKY, Stage
from railgrind.viewer.shots import Shot
from railgrind.viewer.window.hud import Hud
from railgrind.viewer.window.messages import Cue, Inputs, WindowOptions
from railgrind.viewer.window.sliders import SliderPanel

_WIDTH, _HEIGHT = 1280, 720  # pixels
_DOT_PIXELS = round(DOT_WIDTH * _HEIGHT / 2)
_FRAME_TIME, _HUD_TIME = 1 / 60, 0.1  # s
_LONGEST_GAP, _MOST_DELAY = 0.25, 3.0  # s without a frame, and s behind real time, at worst
_LONGEST_SPAN = 10.5  # s; no step is longer, so a shot that much later came from a restore
_DRAWING_PATIENCE, _LOADING_PATIENCE = 30.0, 120.0  # s
_MOST_STALE_TRIANGLES = 200_000
_CLOSER = 0.68  # the window's lens is fixed, and wider than that of the videos
_LOADED = 2.0  # times the range of sight, within which scenery is always loaded
_FLOOR_TILES = 256  # from the middle of the floor to its edge
_RECENTRING_STEP = 8.0
_EMPTY_VIEW = View(np.zeros(3), 0.0, 0.0, 1.0)  # until the first cue

_CAMERA_KEYS = {str(number): camera for number, camera in enumerate(Camera, 1)}
_OWN_KEYS = "1 chase    2 overhead    3 free (Ctrl + drag, wheel)    Esc quit"
_KEY_NAMES = {
    pybullet.B3G_UP_ARROW: "up",
    pybullet.B3G_DOWN_ARROW: "down",
    pybullet.B3G_LEFT_ARROW: "left",
    pybullet.B3G_RIGHT_ARROW: "right",
    pybullet.B3G_SHIFT: "shift",
    pybullet.B3G_SPACE: "space",
    pybullet.B3G_RETURN: "enter",
    27: "escape",
    **{ord(key): key for key in (*"wasdrp", *_CAMERA_KEYS)},
}


class Gui:
    """This process has one client, so PyBullet's default id is always right."""

    def __init__(self, layout: WindowOptions) -> None:
        _give_up_after(_LOADING_PATIENCE)
        sky = zip(("red", "green", "blue"), SKY, strict=True)
        options = [f"--background_color_{name}={value / 255}" for name, value in sky]
        options += [f"--width={_WIDTH}", f"--height={_HEIGHT}"]
        self._client = pybullet.connect(pybullet.GUI, options=" ".join(options))
        for feature in (
            pybullet.COV_ENABLE_RENDERING,
            pybullet.COV_ENABLE_KEYBOARD_SHORTCUTS,  # or W would turn the scene to wireframe
            pybullet.COV_ENABLE_GUI,
            pybullet.COV_ENABLE_MOUSE_PICKING,
            pybullet.COV_ENABLE_SHADOWS,
            pybullet.COV_ENABLE_TINY_RENDERER,
        ):
            pybullet.configureDebugVisualizer(feature, False)
        pybullet.configureDebugVisualizer(lightPosition=[1000 * part for part in meshes.SUN])
        self._layout, self._camera = layout, layout.camera
        self._sliders = SliderPanel(layout.sliders, layout.unit) if layout.sliders else None
        self._keys_down: set[str] = set()
        self._cue: Cue | None = None
        self._view: View | None = None
        self._due = 0.0  # the moment, on the monotonic clock, to which the last shot belongs
        self._drawn = self._polled = self._hud_due = 0.0
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, True)
        for _ in range(2):  # to be rid of PyBullet's own panels, and then of its sky
            _draw_one_frame()
        self._clear()
        self._hud.announce("Loading...")
        self._look(_EMPTY_VIEW)
        _draw_one_frame()
        self._answered = time.monotonic()

    def _clear(self) -> None:
        self._stage = Stage(self._client)
        self._dots = -1
        self._racers = Racers(self._stage)
        self._ghost: Avatar | None = None
        self._props = PropBodies(self._stage)
        help_lines = [line for line in (self._layout.keys, _OWN_KEYS) if line]
        self._hud = Hud(self._stage, help_lines, self._layout.unit)
        if self._sliders is not None:
            self._sliders.build(self._stage)
        self._backdrop: list[int] = []  # the floor, and then the scenery

    def show(self, cue: Cue) -> Inputs:
        with _ending_with_the_window():
            inputs = self._play(cue, time.monotonic() - self._answered)
        self._answered = time.monotonic()
        return inputs

    def while_idle(self) -> None:
        """Keeps the window alive while the sender is busy."""
        with _ending_with_the_window():
            self._redraw()

    def _play(self, cue: Cue, waited: float) -> Inputs:
        """Draw as many frames between the last cue and this one as real time leaves room for.

        `waited` is how long the cue took to come. Time lost to a slow sender is not caught up.
        """
        if cue.scenery is not None:
            self._change_scenery(cue.scenery)
        if self._stage.triangles - self._loaded - self._props.triangles > _MOST_STALE_TRIANGLES:
            self._clear()
            self._change_scenery(self._scenery)
        self._racers.load(cue.shot)
        if cue.ghost is not None and self._ghost is None:
            self._ghost = Avatar(self._stage, cue.ghost.figure, ghost=True)
        self._load_scenery_near(cue.shot)
        earlier, self._cue = self._cue or cue, cue
        span = cue.shot.readout.time - earlier.shot.readout.time
        if cue.scenery is not None or cue.shot.is_cut or not 0 < span < _LONGEST_SPAN:
            self._redraw()
            self._due = time.monotonic()
            return self._inputs()
        self._due = max(self._due + max(span, waited + _FRAME_TIME), time.monotonic() - _MOST_DELAY)
        if time.monotonic() > max(self._due, self._drawn + _LONGEST_GAP):
            self._redraw()  # keys are read only when a frame is drawn
        while (left := self._due - time.monotonic()) > 0:
            to_spare = max(round(left / _FRAME_TIME) - 1, 0) * _FRAME_TIME  # after this frame
            share = max(1.0 - to_spare / span, 0.0)
            ghost = cue.ghost and cue.ghost.eased_from(earlier.ghost or cue.ghost, share)
            self._draw(cue.shot.eased_from(earlier.shot, share), ghost, cue.notice)
            time.sleep(max(self._due - to_spare - time.monotonic(), 0.0))
        return self._inputs()

    def _redraw(self) -> None:
        if self._cue is None:
            _give_up_after(_LOADING_PATIENCE)
        else:
            self._hud_due = 0.0
            self._draw(self._cue.shot, self._cue.ghost, self._cue.notice)

    def _change_scenery(self, scenery: Scenery) -> None:
        _give_up_after(_LOADING_PATIENCE)
        for body in self._backdrop:
            pybullet.removeBody(body)
        self._scenery, self._backdrop = scenery, [_add_floor(self._stage, scenery.floor)]
        self._unloaded = np.ones(len(scenery.pieces), np.bool_)
        self._loaded = 0  # triangles
        self._shift: Floats | None = None  # by which the scenery stands moved

    def _load_scenery_near(self, shot: Shot) -> None:
        """Seldom and in few bodies, since each one waits for the drawing thread several times."""
        scenery = self._scenery
        distances = np.linalg.norm(scenery.centres - scenery.space.local(shot.position), axis=1)
        distances = np.where(self._unloaded, distances - scenery.radii, np.inf)
        if (distances < _LOADED * scenery.sight).any():
            _give_up_after(_LOADING_PATIENCE)
            near = np.flatnonzero(distances < 2 * _LOADED * scenery.sight)
            mesh = meshes.joined(scenery.pieces[piece] for piece in near)
            parts = (part for kind in mesh.by_texture() for part in kind.parts(MOST_TRIANGLES))
            self._backdrop += (self._stage.add(part, scenery.floor.tile) for part in parts)
            self._loaded += len(mesh.paints)
            self._unloaded[near], self._shift = False, None

    def _draw(self, shot: Shot, ghost: Shot | None, notice: str) -> None:
        _give_up_after(_DRAWING_PATIENCE)
        if time.monotonic() > self._hud_due:
            self._hud.show(shot.readout, notice)
            self._hud_due = time.monotonic() + _HUD_TIME
        view = self._view = self._aim(shot)
        shift = self._recentre(view)
        view = view._replace(target=view.target + shift)
        space = self._scenery.space.shifted(shift)
        self._racers.pose(shot, space, view.eye, hidden=covering_rivals(shot, space, view.eye))
        self._props.show(shot.props, space)
        if self._ghost is not None:
            player = space.local(shot.position)
            if ghost is None or is_in_the_way(space.local(ghost.position), player, view.eye):
                self._ghost.hide()
            else:
                self._ghost.pose(ghost, space)
        self._look(view)
        _draw_one_frame()
        self._drawn = time.monotonic()

    def _look(self, view: View) -> None:
        self._hud.place(view)
        if self._sliders is not None:
            self._sliders.place(view)
        pybullet.resetDebugVisualizerCamera(
            view.distance, math.degrees(view.yaw) - 90, math.degrees(view.pitch), view.target
        )

    def _recentre(self, view: View) -> Floats:
        """Move the floor and the scenery so that the eye is near zero, and return by how much.

        OpenGL works in single precision, which 100 m out cannot keep text in front of its card.
        """
        shift, floor = (
            -np.round(view.eye / _RECENTRING_STEP) * _RECENTRING_STEP,
            self._scenery.floor,
        )
        if self._shift is None or (shift != self._shift).any():
            for body in self._backdrop[1:]:
                self._stage.move(body, shift)
            self._dot_rails(view.eye, shift)
        self._shift = shift
        x, y, _ = np.round(view.target / (2 * floor.tile)) * 2 * floor.tile
        self._stage.move(self._backdrop[0], np.add(shift, (x, y, floor.height)))
        return np.asarray(shift)

    def _dot_rails(self, eye: Floats, shift: Floats) -> None:
        points, colours = self._scenery.rail_dots.seen_from(eye, _LOADED * self._scenery.sight)
        few = np.s_[:: 1 + len(points) // MOST_TRIANGLES]  # PyBullet takes no more at once
        self._dots = self._stage.dots(points[few] + shift, colours[few], _DOT_PIXELS, self._dots)

    def _aim(self, shot: Shot) -> View:
        view = shot.view(self._camera).seen_in(self._scenery.space)
        if self._camera is Camera.FREE and self._view is not None:
            yaw, pitch, distance = pybullet.getDebugVisualizerCamera()[8:11]
            return View(view.target, math.radians(yaw + 90), math.radians(pitch), distance)
        return view._replace(distance=_CLOSER * view.distance)

    def _inputs(self) -> Inputs:
        view_yaw = self._view.yaw if self._view else 0.0
        if self._polled > self._drawn:  # nothing is new, and a dropped frame must cost nothing
            return Inputs(frozenset(self._keys_down), frozenset(), {}, view_yaw)
        self._polled = time.monotonic()
        reported = pybullet.getKeyboardEvents().items()
        events = {_KEY_NAMES[code]: event for code, event in reported if code in _KEY_NAMES}
        # A quick tap is reported as a release alone, so any news of a key that was up is a press.
        pressed = frozenset(events.keys() - self._keys_down)
        self._keys_down = {key for key, event in events.items() if event & pybullet.KEY_IS_DOWN}
        if "escape" in pressed:
            os._exit(0)
        for key in pressed & _CAMERA_KEYS.keys():
            self._camera = _CAMERA_KEYS[key]
        moved = self._sliders.read("p" in pressed) if self._sliders else {}
        return Inputs(pressed | self._keys_down, pressed, moved, view_yaw)


@contextmanager
def _ending_with_the_window() -> Iterator[None]:
    """Once the user has closed the window any call fails, which is no fault."""
    try:
        yield
    except Exception:
        if not pybullet.isConnected():
            os._exit(0)
        raise


def _give_up_after(seconds: float) -> None:
    """If the window dies during a call, PyBullet waits for good, holding Python's lock."""
    faulthandler.dump_traceback_later(seconds, exit=True)


def _draw_one_frame() -> None:
    """Left to draw when it likes, PyBullet would catch the camera and the avatar out of step."""
    pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_SINGLE_STEP_RENDERING, True)
    pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_SHADOWS, False)  # waits for that frame


def _add_floor(stage: Stage, floor: Floor) -> int:
    steps = np.linspace(-1.0, 1.0, 9) * _FLOOR_TILES * floor.tile
    grid = np.stack([*np.meshgrid(steps, steps), np.zeros((9, 9))], axis=-1)
    mesh = meshes.skin(grid, meshes.Paint.WHITE)
    uvs = mesh.corners.reshape(-1, 3)[:, :2] / (2 * floor.tile)
    body = stage.add_body(stage.mesh_shape(mesh.corners, mesh.normals, uvs))
    stage.restyle(body, textureUniqueId=stage.chequer(floor.dark, floor.light))
    return body
