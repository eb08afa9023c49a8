"""What a place on the ground is to a sphere: walkable, smooth, or the crest of a ridge.

No piece of ground knows its neighbours, so what lies beyond an edge is found with a short ray. How
a surface is cut into triangles or platforms then makes no difference.
"""

import math

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    clamp,
    cross,
    dot,
    horizontal,
    norm,
    scale,
    subtract,
    unit,
)
from railgrind.controllers.settings import GroundLimits
from railgrind.courses.ground import Ground, cast_ray
from railgrind.courses.pieces import Touch, is_on_face

SUPPORT_GAP = 1e-3  # m of clearance that still counts as resting
PAST_THE_EDGE = 0.02  # radii beyond an edge at which the ground is looked at
_SETTLING = 12 * SUPPORT_GAP  # m that a sphere comes down to close its gap to a slope of 85°
_JOINED = 5e-4  # m
_ALONG_A_RIDGE = math.tan(math.radians(15))  # a move that is more askew crosses it


@law
def is_walkable(normal: Vector, limits: GroundLimits) -> bool:
    return normal[2] >= limits.slope_cosine


@law
def is_overhead(normal: Vector) -> bool:
    return normal[2] < -0.1


@law
def is_smooth(
    ground: Ground, touch: Touch, move: Vector, radius: float, limits: GroundLimits
) -> bool:
    """Whether a body that makes this `move` runs on it as on a slope.

    So it does on a walkable face, on an edge that is too gentle to fly off, and along a ridge.
    """
    if not is_walkable(touch.normal, limits):
        return False
    return (
        is_on_face(touch)
        or _is_gentle_edge(ground, touch, radius, limits)
        or _is_along_ridge(ground, touch, move, radius, limits)
    )


@subroutine
def _is_gentle_edge(ground: Ground, touch: Touch, radius: float, limits: GroundLimits) -> bool:
    cosine, sine = dot(touch.normal, touch.face), norm(cross(touch.normal, touch.face))
    if cosine < limits.snap_cosine:
        return False
    reach = radius * (cosine + sine * limits.snap_gradient) + SUPPORT_GAP
    centre = advance(touch.point, touch.normal, radius)
    beyond = cast_ray(ground, centre, scale(touch.face, -1.0), reach)
    return beyond.distance <= reach and dot(beyond.normal, touch.face) >= limits.snap_cosine


@subroutine
def _is_along_ridge(
    ground: Ground, touch: Touch, move: Vector, radius: float, limits: GroundLimits
) -> bool:
    """Whether `move` keeps to an edge from which the body would slide onto nothing steep."""
    edge = unit(cross(touch.face, touch.normal))
    aside = unit(cross(edge, UP))
    if abs(dot(move, aside)) > _ALONG_A_RIDGE * abs(dot(move, cross(UP, aside))) + 1e-9:
        return False
    lean = dot(touch.normal, aside)
    if abs(lean) < 1e-6:  # it is balanced on the very crest
        return True
    past = PAST_THE_EDGE * radius
    above = advance(advance(touch.point, aside, math.copysign(past, lean)), UP, past)
    reach = past + past / limits.slope_cosine
    below = cast_ray(ground, above, scale(UP, -1.0), reach)
    if below.distance > reach or not is_walkable(below.normal, limits):
        return False
    across = subtract(advance(above, UP, -below.distance), touch.point)
    return abs(dot(across, below.normal)) < _JOINED  # else it is the foot of a small step


@law
def resting_height(touch: Touch, centre: Vector, radius: float, most: float) -> float:
    """The z at which the sphere, lifted straight up, would rest on what it touches.

    A face may end not far above, so it lifts the sphere by at most `most` metres.
    """
    if is_on_face(touch):
        return centre[2] + clamp((radius - touch.distance) / touch.normal[2], -_SETTLING, most)
    aside = horizontal(subtract(centre, touch.point))
    return touch.point[2] + math.sqrt(max(radius * radius - aside * aside, 0.0))
