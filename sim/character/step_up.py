"""Which edges and steep faces are steps: low, with a tread and room above.

The lift itself is the snap to the ground, which comes down onto any step.
"""

import math

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    dot,
    horizontal,
    scale,
    subtract,
)
from railgrind.controllers.ground import redirected
from railgrind.controllers.settings import GroundLimits
from railgrind.courses.ground import Ground, cast_ray
from railgrind.courses.pieces import Touch, touch_piece
from railgrind.sim.character.stance import Stance
from railgrind.sim.character.surfaces import PAST_THE_EDGE, SUPPORT_GAP, is_walkable

_SQUEEZE = 0.25  # radii by which a step may press the body into something else
_TREAD_PER_STEP, _TREAD_PER_RADIUS = 0.5, 0.3  # the least depth of a tread is the greater of these


@law
def _height_over(stance: Stance, point: Vector) -> float:
    """Metres from the plane that the body stands on straight up to `point`."""
    return dot(subtract(point, stance.point), stance.normal) / stance.normal[2]


@subroutine
def is_step(
    ground: Ground, touch: Touch, stance: Stance, radius: float, limits: GroundLimits
) -> bool:
    """Whether the body may step onto an edge or a steep face.

    A ray goes forward at the height of a step. If it meets nothing, the top below must be a tread.
    """
    height, step = _height_over(stance, touch.point), limits.step_height + SUPPORT_GAP
    if horizontal(touch.normal) < 1e-9:
        return height <= step
    start = advance(touch.point, touch.normal, radius)
    start = advance(start, UP, step - _height_over(stance, start))
    toward = redirected(scale(touch.normal, -1.0), 1.0, stance.normal)
    reach = radius * horizontal(touch.normal) / horizontal(toward)
    is_steep = not is_walkable(touch.face, limits)
    if is_steep and dot(toward, touch.face) < -0.01:
        # As far as this face would be, if it went on up to the height of the step.
        to_face = dot(subtract(touch.point, start), touch.face) / dot(toward, touch.face)
        reach = max(reach, to_face)
    obstacle = cast_ray(ground, start, toward, reach + PAST_THE_EDGE * radius)
    if obstacle.distance == math.inf:
        above = advance(start, toward, reach)
        return height <= step and _has_tread(ground, above, toward, touch.point[2], radius, limits)
    # A slope may lead up to an edge, but not to one higher than the steepest slope could rise.
    rest = subtract(touch.point, advance(start, toward, obstacle.distance))
    rise = max(rest[2] - step, 0.0)
    is_in_reach = horizontal(rest) >= limits.slope_cosine * math.hypot(horizontal(rest), rise)
    return is_in_reach and is_walkable(obstacle.normal, limits) and not is_steep


@law
def _has_tread(
    ground: Ground,
    above: Vector,
    toward: Vector,
    lowest: float,
    radius: float,
    limits: GroundLimits,
) -> bool:
    """Whether the edge under the point `above` has more than a setback in a wall behind it.

    For a tread's depth the ground must rise no faster than a walkable slope, or else stay below
    that point, as a bevelled kerb does. The edge is no lower than the z `lowest`.
    """
    depth = max(_TREAD_PER_STEP * limits.step_height, _TREAD_PER_RADIUS * radius)
    over_top, drop = advance(above, toward, PAST_THE_EDGE * radius), max(above[2] - lowest, 0.0)
    drop = min(drop, cast_ray(ground, over_top, scale(UP, -1.0), drop).distance)
    cosine = limits.slope_cosine
    sine = math.sqrt(1.0 - cosine * cosine)
    uphill = advance(redirected(toward, cosine, UP), UP, sine)
    nosing = advance(above, UP, 2 * SUPPORT_GAP - drop)
    if cast_ray(ground, nosing, uphill, min(depth / cosine, 2 * radius)).distance == math.inf:
        return True
    return cast_ray(ground, above, toward, drop * cosine / sine + depth).distance == math.inf


@subroutine
def has_room(ground: Ground, stance: Stance, centre: Vector, lift: float, radius: float) -> bool:
    """Whether a step of `lift` metres, up to `centre`, leaves the sphere nearly clear."""
    if lift < _SQUEEZE * radius:
        return True
    reach = (1.0 - _SQUEEZE) * radius
    row = next_near(ground.tree, len(ground.pieces), -1, centre, reach)
    while row >= 0:
        if touch_piece(ground.pieces[row], centre).distance < reach:
            return False
        row = next_near(ground.tree, len(ground.pieces), row, centre, reach)
    return cast_ray(ground, stance.centre, UP, lift).distance == math.inf
