"""What a sphere can stand on: smooth ground, and ledges low enough to step onto.

No piece of ground knows its neighbours, so what lies beyond an edge is found with a short ray. How
a surface is cut into triangles or platforms then makes no difference.
"""

import math
from typing import NamedTuple

from railgrind.common.compiled.boxtree import next_near, next_near_column
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    add,
    advance,
    cross,
    dot,
    horizontal,
    norm,
    scale,
    subtract,
)
from railgrind.controllers.ground import redirected
from railgrind.controllers.settings import GroundLimits
from railgrind.courses.ground import Ground, cast_ray, touch_floor
from railgrind.courses.pieces import Piece, Touch, is_on_face, touch_piece

SUPPORT_GAP = 1e-3  # m of clearance that still counts as resting
SLOP = 1e-5  # m by which Bullet leaves a resting body inside the ground
_TIE = 1e-7  # m
_SQUEEZE = 0.25  # radii by which a step may press the body into a ceiling
_PAST_THE_EDGE = 0.02  # radii; a ledge needs a top that is this deep


class Stance(NamedTuple):
    """A `Foothold`, as a value."""

    centre: Vector
    point: Vector
    normal: Vector


@law
def is_walkable(normal: Vector, footing: GroundLimits) -> bool:
    return normal[2] >= footing.slope_cosine


@law
def is_overhead(normal: Vector) -> bool:
    return normal[2] < -0.1


@law
def height_over(stance: Stance, point: Vector) -> float:
    """Metres from the plane that the body stands on straight up to `point`."""
    return dot(subtract(point, stance.point), stance.normal) / stance.normal[2]


@law
def is_smooth(ground: Ground, touch: Touch, radius: float, footing: GroundLimits) -> bool:
    """Whether it is on a walkable face, or on an edge between two that is too gentle to fly off."""
    if not is_walkable(touch.normal, footing):
        return False
    return is_on_face(touch) or _is_gentle_edge(ground, touch, radius, footing)


@subroutine
def _is_gentle_edge(ground: Ground, touch: Touch, radius: float, footing: GroundLimits) -> bool:
    cosine, sine = dot(touch.normal, touch.face), norm(cross(touch.normal, touch.face))
    if cosine < footing.snap_cosine:
        return False
    reach = radius * (cosine + sine * footing.snap_gradient) + SUPPORT_GAP
    centre = advance(touch.point, touch.normal, radius)
    beyond = cast_ray(ground, centre, scale(touch.face, -1.0), reach)
    return beyond.distance <= reach and dot(beyond.normal, touch.face) >= footing.snap_cosine


@subroutine
def is_low(
    ground: Ground, touch: Touch, stance: Stance, radius: float, footing: GroundLimits
) -> bool:
    """Whether the body may step onto an edge or a steep face: nothing steep is above the step."""
    height, step = height_over(stance, touch.point), footing.step_height + SUPPORT_GAP
    if horizontal(touch.normal) < 1e-9:
        return height <= step
    start = advance(touch.point, touch.normal, radius)
    start = advance(start, UP, step - height_over(stance, start))
    toward = redirected(scale(touch.normal, -1.0), 1.0, stance.normal)
    reach = radius * horizontal(touch.normal) / horizontal(toward)
    if not is_walkable(touch.face, footing) and dot(toward, touch.face) < -0.01:
        # As far as this face would be, if it went on up to the height of the step.
        to_face = dot(subtract(touch.point, start), touch.face) / dot(toward, touch.face)
        reach = max(reach, to_face)
    obstacle = cast_ray(ground, start, toward, reach + _PAST_THE_EDGE * radius)
    if obstacle.distance == math.inf:
        return height <= step
    # A slope may lead up to it, but not to what is higher than the steepest slope could rise.
    rest = subtract(touch.point, advance(start, toward, obstacle.distance))
    rise = max(rest[2] - step, 0.0)
    is_in_reach = horizontal(rest) >= footing.slope_cosine * math.hypot(horizontal(rest), rise)
    return is_in_reach and is_walkable(obstacle.normal, footing)


@law
def resting_height(touch: Touch, centre: Vector, radius: float) -> float:
    """The z at which the sphere, lifted straight up, would rest on what it touches."""
    if is_on_face(touch):  # a steep one that is stepped onto ends not far above
        return centre[2] + min((radius - touch.distance) / touch.normal[2], radius)
    aside = horizontal(subtract(centre, touch.point))
    return touch.point[2] + math.sqrt(max(radius * radius - aside * aside, 0.0))


@law
def next_stance(
    ground: Ground, stance: Stance, move: Vector, radius: float, footing: GroundLimits
) -> tuple[bool, Stance]:
    """Whether the ground still holds the body after a short `move` in its surface, and where.

    The sphere is lowered onto the ground at the end of the move, past all that is a wall.
    """
    ahead, length = add(stance.centre, move), norm(move)
    top = ahead[2] + max(footing.step_height, length / footing.slope_cosine) + SUPPORT_GAP
    dip = length * footing.snap_gradient / min(stance.normal[2], footing.snap_cosine) ** 2
    bottom = ahead[2] - dip - SUPPORT_GAP
    height, touch = _highest_rest(ground, stance, ahead, bottom, top, radius, footing)
    if height <= bottom:
        return False, stance
    centre, lift = (ahead[0], ahead[1], height), height - ahead[2]
    if is_smooth(ground, touch, radius, footing):
        bend = dot(touch.normal, stance.normal)
        # Lower ground is followed round a gentle edge, but not down a step or round a sharp one.
        is_followed = lift >= -2 * SLOP or (
            bend >= footing.snap_cosine and (bend < 1.0 - 1e-12 or lift >= -SUPPORT_GAP)
        )
        return is_followed, Stance(centre, touch.point, touch.normal)
    is_behind = dot(touch.normal, move) > 1e-9 * length
    return lift >= -SUPPORT_GAP and not is_behind, Stance(centre, touch.point, stance.normal)


@law
def _highest_rest(
    ground: Ground,
    stance: Stance,
    ahead: Vector,
    bottom: float,
    top: float,
    radius: float,
    footing: GroundLimits,
) -> tuple[float, Touch]:
    """The highest z between `bottom` and `top` at which the sphere rests, or else `bottom`."""
    x, y, _ = ahead
    reach, count = radius - SLOP, len(ground.pieces)
    best, best_touch = bottom, touch_floor(ground, ahead)
    if ground.has_floor and reach > bottom:
        best = reach
    # Most edges lie under some face, so they are judged in a second pass, and only if one does not.
    highest_edge = -math.inf
    for judges_edges in (False, True):
        if judges_edges and highest_edge <= best + _TIE:
            break
        row = next_near_column(ground.tree, count, -1, (x, y, best), top, reach)
        while row >= 0:
            height, touch = _lowered_onto(ground.pieces[row], (x, y, best), top, reach)
            if height > best:
                if is_on_face(touch) and is_walkable(touch.face, footing):
                    lift = height - ahead[2]  # a floor overhead is not to be reached through
                    holds = lift * touch.face[2] < radius or lift <= footing.step_height
                else:
                    highest_edge = max(highest_edge, height)
                    holds = judges_edges and height > best + _TIE
                    holds = holds and is_low(ground, touch, stance, reach, footing)
                if holds and _has_headroom(ground, stance, (x, y, height), ahead[2], radius):
                    best, best_touch = height, touch
            row = next_near_column(ground.tree, count, row, (x, y, best), top, reach)
    return best, best_touch


@subroutine
def _has_headroom(
    ground: Ground, stance: Stance, centre: Vector, unlifted: float, radius: float
) -> bool:
    """Whether a step up to `centre` leaves the sphere nearly clear of whatever is overhead."""
    lift, reach = centre[2] - unlifted, (1.0 - _SQUEEZE) * radius
    if lift < _SQUEEZE * radius:
        return True
    row = next_near(ground.tree, len(ground.pieces), -1, centre, reach)
    while row >= 0:
        touch = touch_piece(ground.pieces[row], centre)
        if touch.distance <= 0.0 or (touch.distance < reach and is_overhead(touch.normal)):
            return False
        row = next_near(ground.tree, len(ground.pieces), row, centre, reach)
    return cast_ray(ground, stance.centre, UP, lift).distance == math.inf


@law
def _lowered_onto(piece: Piece, lowest: Vector, top: float, radius: float) -> tuple[float, Touch]:
    """The z at which a sphere that comes straight down from `top` meets the piece, or -infinity.

    The distance to a convex piece is convex, so Newton's method never steps past the answer.
    """
    x, y, bottom = lowest
    touch = touch_piece(piece, lowest)
    if touch.distance >= radius and touch.normal[2] >= 0.0:
        return -math.inf, touch
    z = top
    for attempt in range(32):
        touch = touch_piece(piece, (x, y, z))
        gap = touch.distance - radius
        if touch.normal[2] <= 1e-6 or (attempt == 0 and gap < 0.0):
            break
        if gap < 1e-10:
            return z, touch
        z -= gap / touch.normal[2]
        if z <= bottom:
            break
    return -math.inf, touch
