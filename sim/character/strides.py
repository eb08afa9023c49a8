"""Advancing by strides shorter than the radius. On foot, each steps up and snaps to the ground."""

import math
from typing import NamedTuple

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import ZERO, Vector, add, dot, norm, scale, subtract, unit
from railgrind.controllers.ground import in_surface, redirected
from railgrind.sim.body import Body, is_fast
from railgrind.sim.character.penetration import follow, is_shallow
from railgrind.sim.character.snap_to_ground import is_under_steep_face, snap_to_ground
from railgrind.sim.character.stance import Stance
from railgrind.sim.character.surfaces import SUPPORT_GAP
from railgrind.sim.character.sweep import Colliders

_STRIDE = 0.7  # radii
_MARGIN = 0.1  # radii from a surface within which the centre of a fast body must not come


class Underway(NamedTuple):
    """The body at some moment of a move."""

    stance: Stance
    clear: Vector  # the centre of its clear sphere
    velocity: Vector  # m/s
    time_left: float  # s


@law
def advance_in_strides(body: Body, colliders: Colliders, start: Underway) -> tuple[Underway, bool]:
    """Where the strides end, and whether one is blocked; then it is where the body was last clear.

    A stride may dip into what it meets, and leave that to Bullet's next step.
    """
    radius, limits, ground = body.config.physics.radius, body.config.ground, colliders.ground
    stance, clear, velocity, dt = last_clear = start
    speed = norm(velocity)
    strides = max(math.ceil(speed * dt / (_STRIDE * radius)), 1)
    for done in range(strides):
        stride, time_left = scale(velocity, dt / strides), dt * (strides - done) / strides
        here = Underway(stance, clear, velocity, time_left)
        if norm(subtract(clear, stance.centre)) <= SUPPORT_GAP:
            last_clear = here
        elif done > 0 and _would_tunnel(body, here):
            break
        holds = is_buried = False
        if body.keeps_foothold:
            holds, stance = snap_to_ground(ground, stance, stride, radius, limits)
            is_buried = not holds and is_under_steep_face(ground, stance, radius, limits)
            body.keeps_foothold = holds or is_buried
        else:
            stance = Stance(add(stance.centre, stride), stance.point, stance.normal)
        if body.is_wedged and body.is_walking and not holds:  # a dip would lift it out
            return last_clear, True
        reached = follow(body, colliders, clear, stance.centre)
        clear = reached.end
        if not is_shallow(body, reached, stance.centre) or _climbs(body, stance, clear, stride):
            return last_clear, True
        if holds:
            velocity = redirected(velocity, speed, stance.normal)
        if is_buried:
            break
    return Underway(stance, clear, velocity, 0.0), False


@law
def _would_tunnel(body: Body, here: Underway) -> bool:
    """Whether the rest of a fast move takes the centre past what the body has dipped into."""
    stance, clear, velocity, time_left = here
    radius, way_out = body.config.physics.radius, subtract(clear, stance.centre)
    away = scale(unit(way_out), radius - norm(way_out))
    away = in_surface(away, stance.normal if body.keeps_foothold else ZERO)
    closing = -dot(velocity, unit(away)) * time_left
    return is_fast(body, velocity) and closing > 1e-9 and norm(away) - closing < _MARGIN * radius


@law
def _climbs(body: Body, stance: Stance, clear: Vector, stride: Vector) -> bool:
    """Whether a stride on foot has taken the body over something that is no step."""
    way_out = subtract(clear, stance.centre)
    is_inside = body.keeps_foothold and norm(way_out) > SUPPORT_GAP
    return is_inside and dot(unit(way_out), stance.normal) > 0.1 and dot(way_out, stride) >= 0.0
