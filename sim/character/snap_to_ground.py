"""Keeping a running body on the ground: the sphere is lowered onto it after each short move."""

import math

from railgrind.common.compiled.boxtree import next_near_column
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import UP, ZERO, Vector, add, dot, norm, scale, subtract
from railgrind.controllers.settings import GroundLimits
from railgrind.courses.ground import Ground, cast_ray, touch_floor
from railgrind.courses.pieces import Piece, Touch, is_on_face, is_surely_clear, touch_piece
from railgrind.sim.body import SLOP
from railgrind.sim.character.stance import Stance
from railgrind.sim.character.step_up import has_room, is_step
from railgrind.sim.character.surfaces import SUPPORT_GAP, is_smooth, is_walkable

_TIE = 1e-7  # m
_NO_TOUCH = Touch(math.inf, ZERO, UP, UP)


@subroutine
def snap_to_ground(
    ground: Ground, stance: Stance, move: Vector, radius: float, limits: GroundLimits
) -> tuple[bool, Stance]:
    """Whether the ground still holds the body after a short `move` in its surface, and where.

    The sphere comes down past all that is a wall. If nothing holds it, it ends where `move` does.
    """
    for _ in range(3):
        holds, reached = _lowered(ground, stance, move, radius, limits)
        travel = norm(subtract(reached.centre, stance.centre))
        most = norm(move) + limits.step_height + 2 * SUPPORT_GAP
        if not holds or travel <= most:
            break
        move = scale(move, norm(move) / travel)  # onto a steep slope it would be a leap
    if holds:
        return True, reached
    return False, Stance(add(stance.centre, move), stance.point, stance.normal)


@law
def is_under_steep_face(
    ground: Ground, stance: Stance, radius: float, limits: GroundLimits
) -> bool:
    """Whether ground that no longer holds the body ended at the foot of a wall, not at a drop."""
    below = cast_ray(ground, stance.centre, scale(stance.normal, -1.0), radius - 2 * SLOP)
    return below.distance < radius and not is_walkable(below.normal, limits)


@law
def _lowered(
    ground: Ground, stance: Stance, move: Vector, radius: float, limits: GroundLimits
) -> tuple[bool, Stance]:
    ahead, length = add(stance.centre, move), norm(move)
    top = ahead[2] + max(limits.step_height, length / limits.slope_cosine) + SUPPORT_GAP
    dip = length * limits.snap_gradient / min(stance.normal[2], limits.snap_cosine) ** 2
    bottom = ahead[2] - dip - SUPPORT_GAP
    climbed = stance
    while True:  # on stairs one stride may reach several edges, each a step above the last
        height, touch, is_under_edge = _highest_rest(
            ground, climbed, ahead, bottom, top, radius, limits
        )
        has_stepped = height > ahead[2] and touch.point[2] > climbed.point[2] + SUPPORT_GAP
        if not (is_under_edge and has_stepped) or is_on_face(touch):
            break
        climbed = Stance(stance.centre, touch.point, stance.normal)
    if height <= bottom:
        return False, stance
    centre, lift = (ahead[0], ahead[1], height), height - ahead[2]
    if is_smooth(ground, touch, move, radius, limits):
        bend = dot(touch.normal, stance.normal)
        # Lower ground is followed round a gentle edge, but not down a step or round a sharp one.
        is_followed = lift >= -2 * SLOP or (
            bend >= limits.snap_cosine and (bend < 1.0 - 1e-12 or lift >= -SUPPORT_GAP)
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
    limits: GroundLimits,
) -> tuple[float, Touch, bool]:
    """The highest z between `bottom` and `top` at which the sphere rests, or else `bottom`.

    Also what it rests on, and whether an edge that is no step would have held it higher.
    """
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
                if is_on_face(touch) and is_walkable(touch.face, limits):
                    lift = height - ahead[2]  # a floor overhead is not to be reached through
                    holds = lift * touch.face[2] < radius or lift <= limits.step_height
                else:
                    highest_edge = max(highest_edge, height)
                    holds = judges_edges and height > best + _TIE
                    holds = holds and is_step(ground, touch, stance, reach, limits)
                if holds and has_room(ground, stance, (x, y, height), height - ahead[2], radius):
                    best, best_touch = height, touch
            row = next_near_column(ground.tree, count, row, (x, y, best), top, reach)
    return best, best_touch, highest_edge > best + _TIE


@law
def _lowered_onto(piece: Piece, lowest: Vector, top: float, radius: float) -> tuple[float, Touch]:
    """The z at which a sphere that comes straight down from `top` meets the piece, or -infinity.

    The distance to a convex piece is convex, so Newton's method never steps past the answer.
    """
    x, y, bottom = lowest
    if is_surely_clear(piece, lowest, (x, y, top), radius):
        return -math.inf, _NO_TOUCH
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
