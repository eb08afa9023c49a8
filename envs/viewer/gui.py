"""The window's process: it takes cues on stdin and answers each with the user's inputs."""

import math
import os
import pickle
import queue
import sys
import threading
import time
import traceback
from typing import Any, BinaryIO

import numpy as np
import pybullet

from railgrind.envs.viewer import meshes
from railgrind.envs.viewer.cameras import Camera, View
from railgrind.envs.viewer.gui_hud import Hud
from railgrind.envs.viewer.scenery import Floor, Scenery
from railgrind.envs.viewer.shots import Shot
from railgrind.envs.viewer.stage import SKY, SUN, Avatar, Stage
from railgrind.envs.viewer.window import Cue, Inputs, Layout

_WIDTH, _HEIGHT = 1120, 630  # pixels
_FRAME_TIME, _IDLE_FRAME_TIME = 1 / 60, 1 / 10  # s
_LONGEST_DELAY = 0.5  # s; playback that is later than this was paused, and does not catch up
_CLOSER = 0.62  # the window's lens is fixed, and wider than that of the videos
_SIGHT = 400.0  # m within which scenery is loaded
_FLOOR_TILES = 256  # from the middle of the floor to its edge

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
    **{ord(key): key for key in ("r", *_CAMERA_KEYS)},
}


class Gui:
    """This process has one client, so PyBullet's default id is always right."""

    def __init__(self, layout: Layout) -> None:
        sky = zip(("red", "green", "blue"), SKY, strict=True)
        options = [f"--background_color_{name}={value / 255}" for name, value in sky]
        options += [f"--width={_WIDTH}", f"--height={_HEIGHT}"]
        self._client = pybullet.connect(pybullet.GUI, options=" ".join(options))
        for feature in (
            pybullet.COV_ENABLE_KEYBOARD_SHORTCUTS,
            pybullet.COV_ENABLE_MOUSE_PICKING,
            pybullet.COV_ENABLE_SHADOWS,
            pybullet.COV_ENABLE_TINY_RENDERER,
            pybullet.COV_ENABLE_RGB_BUFFER_PREVIEW,
            pybullet.COV_ENABLE_DEPTH_BUFFER_PREVIEW,
            pybullet.COV_ENABLE_SEGMENTATION_MARK_PREVIEW,
        ):
            pybullet.configureDebugVisualizer(feature, False)
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, bool(layout.sliders))
        pybullet.configureDebugVisualizer(lightPosition=[1000 * part for part in SUN])
        self._layout, self._camera = layout, layout.camera
        self._sliders = {
            each.name: pybullet.addUserDebugParameter(*each) for each in layout.sliders
        }
        self._slider_values = self._read_sliders()
        self._cue: Cue | None = None
        self._view: View | None = None
        self._due = 0.0  # the moment, on the monotonic clock, to which the last shot belongs

    def play(self, cue: Cue) -> Inputs:
        """Draw as many frames between the last cue and this one as real time leaves room for."""
        if cue.scenery is not None:
            self._build(cue.scenery)
        earlier, self._cue = self._cue or cue, cue
        self._load_scenery_near(cue.shot)
        self._hud.write(cue.shot.readout, cue.notice)
        span = 0.0 if cue.shot.is_cut else cue.shot.readout.time - earlier.shot.readout.time
        if cue.shot.is_cut or time.monotonic() > self._due + span + _LONGEST_DELAY:
            self._due = time.monotonic()
        self._due += span
        if span <= 0:
            self.redraw()
        while span > 0 and (left := self._due - time.monotonic()) > 0:
            frame_ends = self._due - max(round(left / _FRAME_TIME) - 1, 0) * _FRAME_TIME
            share = 1.0 - (self._due - frame_ends) / span
            ghost = cue.ghost and cue.ghost.eased_from(earlier.ghost or cue.ghost, share)
            self._draw(cue.shot.eased_from(earlier.shot, share), ghost)
            time.sleep(max(frame_ends - time.monotonic(), 0.0))
        return self._inputs()

    def redraw(self) -> None:
        if self._cue is not None:
            self._draw(self._cue.shot, self._cue.ghost)

    def _build(self, scenery: Scenery) -> None:
        _draw_one_frame()
        self._scenery, self._stage = scenery, Stage(self._client)
        self._unloaded = np.ones(len(scenery.pieces), np.bool_)
        self._floor = _add_floor(self._stage, scenery.floor)
        self._avatar = Avatar(self._stage)
        self._ghost: Avatar | None = None
        self._hud = Hud(self._stage, [line for line in (self._layout.keys, _OWN_KEYS) if line])

    def _load_scenery_near(self, shot: Shot) -> None:
        scenery = self._scenery
        distances = np.linalg.norm(scenery.centres + scenery.origin - shot.position, axis=1)
        for piece in np.flatnonzero(self._unloaded & (distances - scenery.radii < _SIGHT)):
            self._stage.add(scenery.pieces[piece])
            self._unloaded[piece] = False

    def _draw(self, shot: Shot, ghost: Shot | None) -> None:
        origin, floor = self._scenery.origin, self._scenery.floor
        self._avatar.pose(shot, origin)
        if ghost is not None:
            self._ghost = self._ghost or Avatar(self._stage, ghost=True)
            self._ghost.pose(ghost, origin)
        view = self._view = self._aim(shot)
        x, y, _ = np.round(view.target / (2 * floor.tile)) * 2 * floor.tile
        self._stage.move(self._floor, (x, y, floor.height))
        self._hud.follow(view)
        pybullet.resetDebugVisualizerCamera(
            view.distance, math.degrees(view.yaw) - 90, math.degrees(view.pitch), view.target
        )
        _draw_one_frame()

    def _aim(self, shot: Shot) -> View:
        view = shot.view(self._camera)
        target = view.target - self._scenery.origin
        if self._camera is Camera.FREE and self._view is not None:
            yaw, pitch, distance = pybullet.getDebugVisualizerCamera()[8:11]
            return View(target, math.radians(yaw + 90), math.radians(pitch), distance)
        return view._replace(target=target, distance=_CLOSER * view.distance)

    def _inputs(self) -> Inputs:
        events = {_KEY_NAMES.get(key): event for key, event in pybullet.getKeyboardEvents().items()}
        down = pybullet.KEY_IS_DOWN | pybullet.KEY_WAS_TRIGGERED
        held = frozenset(key for key, event in events.items() if key and event & down)
        pressed = frozenset(key for key in held if events[key] & pybullet.KEY_WAS_TRIGGERED)
        for key in pressed & _CAMERA_KEYS.keys():
            self._camera = _CAMERA_KEYS[key]
        before, self._slider_values = self._slider_values, self._read_sliders()
        moved = {name: at for name, at in self._slider_values.items() if at != before[name]}
        return Inputs(held, pressed, moved, self._view.yaw if self._view else 0.0)

    def _read_sliders(self) -> dict[str, float]:
        return {name: pybullet.readUserDebugParameter(item) for name, item in self._sliders.items()}


def _draw_one_frame() -> None:
    """Left to draw when it likes, PyBullet would catch the camera and the avatar out of step."""
    pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_SINGLE_STEP_RENDERING, True)


def _add_floor(stage: Stage, floor: Floor) -> int:
    steps = np.linspace(-1.0, 1.0, 9) * _FLOOR_TILES * floor.tile
    grid = np.stack([*np.meshgrid(steps, steps), np.zeros((9, 9))], axis=-1)
    mesh = meshes.skin(grid, meshes.Paint.WHITE)
    tiles = np.array([[floor.dark, floor.light], [floor.light, floor.dark]])
    texture = stage.texture(tiles.repeat(128, axis=0).repeat(128, axis=1))
    return stage.add_textured(mesh, mesh.corners.reshape(-1, 3)[:, :2] / (2 * floor.tile), texture)


def _listen(requests: BinaryIO, inbox: "queue.Queue[Any]") -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:  # the parent has gone
        os._exit(0)


def _serve(replies: BinaryIO) -> None:
    inbox: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, inbox), daemon=True).start()
    gui = Gui(inbox.get())
    pickle.dump(None, replies)
    while True:
        replies.flush()
        try:
            pickle.dump(gui.play(inbox.get(timeout=_IDLE_FRAME_TIME)), replies)
        except queue.Empty:
            gui.redraw()


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # PyBullet's chatter must not mix with the replies
    try:
        _serve(replies)
    except Exception:
        if pybullet.isConnected():  # else the window was closed, which is no fault
            pickle.dump(traceback.format_exc(), replies)
            replies.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
