"""Where the scene is seen from. No camera rolls, so the horizon stays level through loops."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.rotations import forward_of, rotate, up_of
from railgrind.common.schema import Floats
from railgrind.courses.ground import Ground, cast_rays
from railgrind.sim.telemetry import Telemetry
from railgrind.viewer.scene.scale import Space

FIELD_OF_VIEW = 55.0  # degrees, top to bottom; distances are chosen for it

_OVERLAP = 1.1  # m between two centres
_STEEPEST, _DIP = -1.2, 0.12  # rad
_MARGIN, _NEAREST = 0.3, 0.6  # m from an eye to the ground and to its target, at size 1


class Camera(StrEnum):
    CHASE = "chase"
    OVERHEAD = "overhead"
    FREE = "free"


class View(NamedTuple):
    target: Floats  # m
    yaw: float  # rad; 0 looks along world +x
    pitch: float  # rad; negative looks down
    distance: float  # m from the eye to the target

    @property
    def forward(self) -> Floats:
        level, rise = math.cos(self.pitch), math.sin(self.pitch)
        return np.array([level * math.cos(self.yaw), level * math.sin(self.yaw), rise])

    @property
    def axes(self) -> Floats:
        """Rows of the unit vectors right, up and forward."""
        right, forward = np.array([math.sin(self.yaw), -math.cos(self.yaw), 0.0]), self.forward
        return np.stack([right, np.cross(right, forward), forward])

    @property
    def eye(self) -> Floats:
        return np.asarray(self.target - self.distance * self.forward)

    def seen_in(self, space: Space) -> "View":
        return self._replace(target=space.local(self.target), distance=self.distance / space.unit)


class Rig(NamedTuple):
    """The cameras, relative to the body. Lengths are in metres."""

    yaw: float  # rad, not wrapped
    pitch: float  # rad
    distance: float
    height: float  # of the target over the body's centre
    altitude: float  # the overhead camera's distance

    def view(self, position: Floats, camera: Camera) -> View:
        """From overhead, world +x is to the right and +y is up the picture, as in a plot."""
        if camera is Camera.OVERHEAD:
            return View(position, math.pi / 2, -1.35, self.altitude)
        return View(position + np.array([0, 0, self.height]), self.yaw, self.pitch, self.distance)


def wanted_rig(now: Telemetry, last_yaw: float, size: float, hanging: bool) -> Rig:
    """The rig to ease toward. It steps aside to show a loop whole, and to see past a cable."""
    inverted = min(1.0 - up_of(now.orientation)[2], 1.0)
    # The facing flips at the top of a loop, but the body's left side keeps its direction.
    left_x, left_y, _ = rotate(now.orientation, (0.0, 1.0, 0.0))
    heading = math.atan2(-left_x, left_y) if math.hypot(left_x, left_y) > 0.3 else now.yaw
    yaw = last_yaw + math.remainder(heading + 0.8 * inverted + 0.45 * hanging - last_yaw, math.tau)
    forward = np.array(forward_of(now.orientation))
    climb = forward[2] - forward[:2] @ now.ground_normal[:2]
    pitch = (-0.15 if hanging else -0.33) + 0.45 * climb * (1.0 - inverted)
    distance = 3.7 + 0.04 * min(now.speed / size, 20.0) + 2.5 * inverted
    lag = float(np.clip(0.12 * now.velocity[2] / size, -0.7, 0.7))
    altitude = max(17.0 * size, 0.9 * now.speed)
    return Rig(
        yaw, min(pitch, -0.1), distance * size, ((0.4 if hanging else 0.75) - lag) * size, altitude
    )


def raised_clear(rig: Rig, position: Floats, ground: Ground, size: float) -> Rig:
    """Looking down just steeply enough to see over the ground behind, if that can be done."""
    pitches = np.linspace(rig.pitch, min(rig.pitch, _STEEPEST), 12)
    views = [rig._replace(pitch=pitch).view(position, Camera.CHASE) for pitch in pitches]
    clear = np.flatnonzero(_room(views, ground, size) >= rig.distance)
    return rig._replace(pitch=pitches[clear[0]]) if len(clear) else rig


def drawn_in(rig: Rig, position: Floats, ground: Ground, size: float) -> Rig:
    """With no ground between the body and either eye."""
    (ceiling,), _ = cast_rays(ground, position[None], np.array([[0.0, 0.0, 1.0]]), 2.0 * size)
    rig = rig._replace(height=min(rig.height, max(ceiling - _MARGIN * size, 0.0)))
    views = [rig.view(position, camera) for camera in (Camera.CHASE, Camera.OVERHEAD)]
    behind, above = np.maximum(_room(views, ground, size), _NEAREST * size).tolist()
    return rig._replace(distance=min(rig.distance, behind), altitude=min(rig.altitude, above))


def is_in_the_way(other: Floats, body: Floats, eye: Floats, overlap: float = _OVERLAP) -> bool:
    """Whether a second body would cover some of the first. Both have the modelled radius."""
    sight = eye - body
    share = np.clip((other - body) @ sight / (sight @ sight), 0.0, 1.0)
    return math.dist(other, body + share * sight) < overlap


def _room(views: list[View], ground: Ground, size: float) -> Floats:
    """How far back each eye can go. A second ray runs lower, since a lens has a size."""
    rays = [view._replace(pitch=view.pitch + dip) for view in views for dip in (0.0, _DIP)]
    starts, ways = np.array([ray.target for ray in rays]), np.array([-r.forward for r in rays])
    reach = max(view.distance for view in views) + 2 * _MARGIN * size
    distances, _ = cast_rays(ground, starts, ways, reach)
    return np.asarray(distances.reshape(-1, 2).min(axis=1) - _MARGIN * size)
