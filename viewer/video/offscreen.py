"""Pictures with no display, from PyBullet's software renderer.

That renderer pays dearly for each pixel and triangle. So it is given only the scenery in sight,
and the sky and the floor are painted behind its picture afterwards.
"""

import math
import os
import weakref
from dataclasses import dataclass, field

import numpy as np
import pybullet
from numpy.typing import NDArray

from railgrind.common.schema import Floats
from railgrind.viewer.racers import Racers, covering_rivals
from railgrind.viewer.scene.cameras import FIELD_OF_VIEW, Camera, View
from railgrind.viewer.scene.meshes import SUN
from railgrind.viewer.scene.prop_bodies import PropBodies
from railgrind.viewer.scene.rail_dots import DOT_WIDTH
from railgrind.viewer.scene.scenery import Scenery
from railgrind.viewer.scene.stage import SKY, Stage
from railgrind.viewer.shots import Shot

Pixels = NDArray[np.uint8]

_NEAR = 0.3
_CLEAR_SHARE = 0.27  # of the range of sight, beyond which things fade into the sky
_ZENITH = (92, 164, 238)
_HALF_HEIGHT = math.tan(math.radians(FIELD_OF_VIEW) / 2)  # of the picture, at unit distance
_MOST_STALE_TRIANGLES = 60_000
_FAINT = 0.3  # the opacity of a rival that covers the body


@dataclass
class _Set:
    """A scenery, and the bodies of those pieces that have come into sight so far."""

    scenery: Scenery
    bodies: dict[int, int] = field(default_factory=dict)
    triangles: int = 0


class Offscreen:
    """One client and one figure for any number of envs. Each env's slot keeps its scenery."""

    def __init__(self) -> None:
        self._client: int = pybullet.connect(pybullet.DIRECT)
        if self._client < 0:
            raise RuntimeError("PyBullet has no free client; close some envs")
        self.close = weakref.finalize(self, _disconnect, self._client, os.getpid())
        self._clear()

    def _clear(self) -> None:
        self._stage = Stage(self._client)
        self._racers = Racers(self._stage)
        self._props = PropBodies(self._stage)
        self._sets: dict[int, _Set] = {}
        self._shown: set[int] = set()
        # The renderer's first picture may shade a pixel differently from any later one.
        pybullet.getCameraImage(1, 1, physicsClientId=self._client)

    def picture(
        self, scenery: Scenery, shot: Shot, camera: Camera, size: tuple[int, int], slot: int = 0
    ) -> Pixels:
        """`size` is the width and height in pixels."""
        space = scenery.space
        view = shot.view(camera).seen_in(space)
        self._show(self._set_for(scenery, slot), _in_sight(scenery, view, size[0] / size[1]))
        self._props.show(shot.props, space)
        self._racers.pose(shot, space, view.eye)
        frame = self._render(scenery, view, *size)
        if covering := covering_rivals(shot, space, view.eye):  # the renderer cannot blend
            self._racers.pose(shot, space, view.eye, hidden=covering)
            clear = self._render(scenery, view, *size)
            frame = np.rint(clear + _FAINT * (frame.astype(np.float32) - clear)).astype(np.uint8)
        return frame

    def _render(self, scenery: Scenery, view: View, width: int, height: int) -> Pixels:
        far = scenery.sight
        _, _, colours, depths, _ = pybullet.getCameraImage(
            width,
            height,
            pybullet.computeViewMatrix(view.eye, view.target, view.axes[1]),
            pybullet.computeProjectionMatrixFOV(FIELD_OF_VIEW, width / height, _NEAR, far),
            lightDirection=SUN,
            lightAmbientCoeff=0.66,
            lightDiffuseCoeff=0.4,
            lightSpecularCoeff=0.0,
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            physicsClientId=self._client,
        )
        # A PyBullet built without NumPy returns flat tuples.
        solid = np.array(colours, np.uint8).reshape(height, width, 4)[..., :3]
        depth = np.asarray(depths, np.float32).reshape(height, width)
        distance = far * _NEAR / (far - (far - _NEAR) * depth)
        _add_rail_dots(solid, distance, scenery, view)
        frame, floor = _backdrop(scenery, view, width, height)
        seen, haze = distance < np.minimum(1.002 * floor, 0.99 * far), _CLEAR_SHARE * far
        np.copyto(frame, solid, where=(seen & (distance < haze))[..., None])
        hazy = np.nonzero(seen & (distance >= haze))
        frame[hazy] = _mixed(
            solid[hazy], frame[hazy], ((distance[hazy] - haze) / (far - haze)) ** 2
        )
        return frame

    def _set_for(self, scenery: Scenery, slot: int) -> _Set:
        if slot not in self._sets or self._sets[slot].scenery is not scenery:
            same = (kept for kept in self._sets.values() if kept.scenery is scenery)
            self._sets[slot] = next(same, _Set(scenery))
        in_use = {id(kept): kept.triangles for kept in self._sets.values()}
        live = sum(in_use.values()) + self._props.triangles
        if self._stage.triangles - live > max(live, _MOST_STALE_TRIANGLES):
            self._clear()
            self._sets[slot] = _Set(scenery)
        return self._sets[slot]

    def _show(self, chosen: _Set, pieces: list[int]) -> None:
        for piece in pieces:
            if piece not in chosen.bodies:
                mesh = chosen.scenery.pieces[piece]
                chosen.bodies[piece] = self._stage.add(mesh, chosen.scenery.floor.tile)
                chosen.triangles += len(mesh.paints)
        wanted = {chosen.bodies[piece] for piece in pieces}
        for body in wanted ^ self._shown:  # the renderer skips a body that is wholly clear
            self._stage.restyle(body, rgbaColor=(1, 1, 1, body in wanted))
        self._shown = wanted


def _in_sight(scenery: Scenery, view: View, aspect: float) -> list[int]:
    right, up, ahead = view.axes @ (scenery.centres - view.eye).T
    seen = ahead - scenery.radii < scenery.sight
    for offset, slope in ((right, _HALF_HEIGHT * aspect), (up, _HALF_HEIGHT)):
        seen &= np.abs(offset) - slope * ahead < scenery.radii * math.hypot(1.0, slope)
    return np.flatnonzero(seen).tolist()


def _add_rail_dots(solid: Pixels, distance: Floats, scenery: Scenery, view: View) -> None:
    """Paints them into a picture and its distances, wherever nothing is nearer."""
    points, colours = scenery.rail_dots.seen_from(view.eye, scenery.sight)
    right, up, ahead = view.axes @ (points - view.eye).T
    height, width = distance.shape
    focal = height / 2 / _HALF_HEIGHT  # pixels
    side = max(round(DOT_WIDTH * focal), 1)
    dots = np.flatnonzero(ahead > _NEAR)
    dots = dots[np.argsort(-ahead[dots], kind="stable")]  # the nearest is painted last
    tops = np.rint((height - side) / 2 - focal * up[dots] / ahead[dots]).astype(int)
    lefts = np.rint((width - side) / 2 + focal * right[dots] / ahead[dots]).astype(int)
    for down, across in np.ndindex(side, side):
        rows, columns = tops + down, lefts + across
        shown = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        shown[shown] = ahead[dots[shown]] < distance[rows[shown], columns[shown]]
        pixels = rows[shown], columns[shown]
        solid[pixels], distance[pixels] = colours[dots[shown]], ahead[dots[shown]]


def _backdrop(scenery: Scenery, view: View, width: int, height: int) -> tuple[Pixels, Floats]:
    """The sky and the floor, and how far each row of pixels is: the camera never rolls."""
    (right, up, forward), eye, floor = view.axes, view.eye, scenery.floor
    pixel = 2 * _HALF_HEIGHT / height
    rays = forward + np.outer((height / 2 - np.arange(height)) * pixel, up)
    sky = _mixed(SKY, _ZENITH, np.clip(2.2 * rays[:, 2], 0.0, 1.0))
    frame = np.repeat(sky[:, None], width, axis=1)
    rows = np.flatnonzero((rays[:, 2] < -1e-6) & (eye[2] > floor.height))
    distance = (floor.height - eye[2]) / rays[rows, 2]
    middles = (eye + rays[rows] * distance[:, None]) * np.pi / floor.tile
    spread = np.outer(distance * pixel * np.pi / floor.tile, np.arange(width) - width / 2)
    x, y = (np.sin((middles[:, k, None] + spread * right[k]).astype(np.float32)) for k in (0, 1))
    # Tiles blur as they recede, where sharp ones would shimmer.
    sharpness = (floor.tile * -rays[rows, 2] / (2 * pixel * distance))[:, None].astype(np.float32)
    light = np.rint(2 + 2 * np.clip(x * sharpness, -1, 1) * np.clip(y * sharpness, -1, 1))
    shades = _mixed(floor.dark, floor.light, np.linspace(0.0, 1.0, 5))
    haze = (distance / (distance + 2 * scenery.sight))[:, None] ** 1.3
    by_row = _mixed(shades, SKY, haze).reshape(-1, 3)
    frame[rows] = by_row.take(light.astype(np.intp) + 5 * np.arange(len(rows))[:, None], axis=0)
    distances = np.full((height, 1), np.inf)
    distances[rows, 0] = distance
    return frame, distances


def _mixed(first: object, second: object, share: Floats) -> Pixels:
    share = share[..., None]
    return np.asarray(np.asarray(first) * (1 - share) + np.asarray(second) * share, np.uint8)


def _disconnect(client: int, owner: int) -> None:
    if os.getpid() == owner and pybullet.isConnected(client):
        pybullet.disconnect(client)
