"""Moving a sphere without ever entering anything: the shape cast, and collide and slide."""

import math
from typing import NamedTuple

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    advance,
    cross,
    dot,
    norm,
    scale,
    subtract,
    unit,
)
from railgrind.common.schema import Floats
from railgrind.controllers.ground import in_surface
from railgrind.courses.circuits.walls import point_on_wall
from railgrind.courses.ground import Ground, touch_ground
from railgrind.courses.pieces import is_surely_clear, touch_piece

Planes = tuple[Vector, Vector, Vector]  # unit normals, the latest first; ZERO for none
NO_PLANES: Planes = (ZERO, ZERO, ZERO)

_MOST_CASTS = 60  # in one slide
_TOUCHING = 1e-9  # m
_CLEARANCE = 1e-6  # m at which a cast stops, so that the seams of a surface do not stop the next
_SAME_PLACE = 1e-5  # m


class Colliders(NamedTuple):
    """All that is solid on a course."""

    ground: Ground
    walls: Table
    wall_tree: Floats


class Slide(NamedTuple):
    end: Vector
    planes: Planes  # that last stood in its way
    is_at_rest: bool  # it can get no nearer to its target


@subroutine
def collide_and_slide(
    colliders: Colliders, start: Vector, target: Vector, radius: float, surface: Vector, most: float
) -> Slide:
    """Take a sphere toward `target` by at most `most` metres, sliding along whatever it meets.

    It keeps to the plane whose normal is `surface`, unless that is ZERO.
    """
    centre, planes, last = start, NO_PLANES, NO_PLANES
    for _ in range(_MOST_CASTS):
        is_straight = planes[0] == ZERO
        move = in_surface(subtract(target, centre), surface)
        if not is_straight:
            move = along_planes(move, planes)
            if norm(move) < _SAME_PLACE:
                return Slide(centre, last, True)
        is_last = norm(move) > most
        move = scale(unit(move), most) if is_last else move
        fraction, normal = _cast_sphere(colliders, centre, move, radius)
        centre, most = advance(centre, move, fraction), most - fraction * norm(move)
        if fraction == 1.0 and (is_straight or is_last):
            return Slide(centre, last, not is_last)
        # A surface may curve away, so after a move each must be met anew.
        has_moved = fraction == 1.0 or fraction * norm(move) > _SAME_PLACE
        planes = NO_PLANES if has_moved else _rubbed(planes, move)
        if fraction < 1.0:
            last = planes = (unit(in_surface(normal, surface)), planes[0], planes[1])
    return Slide(centre, last, False)


@subroutine
def along_planes(vector: Vector, planes: Planes) -> Vector:
    """The nearest vector that leads into none: itself, along a plane or a crease, or ZERO."""
    if _is_free(vector, planes):
        return vector
    best = ZERO
    for i in range(3):
        for j in range(i + 1):
            crease = unit(cross(planes[i], planes[j]))
            way = in_surface(vector, planes[i]) if i == j else scale(crease, dot(vector, crease))
            if norm(way) > norm(best) and _is_free(way, planes):
                best = way
    return best


@subroutine
def distance_to(colliders: Colliders, centre: Vector, reach: float) -> float:
    """Metres from a point to the nearest solid, if that is less than `reach`."""
    nearest = min(touch_ground(colliders.ground, centre, reach).distance, reach)
    row = _next_collider(colliders, len(colliders.ground.pieces) - 1, centre, reach)
    while row >= 0:
        nearest = min(nearest, _separation(colliders, row, centre)[0])
        row = _next_collider(colliders, row, centre, reach)
    return nearest


@law
def _is_free(vector: Vector, planes: Planes) -> bool:
    least = min(dot(vector, planes[0]), dot(vector, planes[1]), dot(vector, planes[2]))
    return least >= -1e-10 * norm(vector)


@law
def _rubbed(planes: Planes, move: Vector) -> Planes:
    """Those that `move` runs along. It leaves the others."""
    kept = NO_PLANES
    for k in (2, 1, 0):
        if planes[k] != ZERO and dot(move, planes[k]) <= 1e-10 * norm(move):
            kept = (planes[k], kept[0], kept[1])
    return kept


@law
def _cast_sphere(
    colliders: Colliders, centre: Vector, move: Vector, radius: float
) -> tuple[float, Vector]:
    """The fraction of `move` that a sphere makes before it meets a solid, and the normal there.

    A solid that it is already inside stops only a move that would take it deeper.
    """
    first, normal, closing = 1.0, ZERO, 0.0
    if colliders.ground.has_floor and -move[2] > _TOUCHING and centre[2] + move[2] < radius:
        first, normal, closing = max(centre[2] - radius, 0.0) / -move[2], UP, -move[2]
    middle, reach = advance(centre, move, 0.5), radius + norm(move) / 2
    row = _next_collider(colliders, -1, middle, reach)
    while row >= 0:
        fraction, away = _time_of_impact(colliders, row, centre, move, radius, first)
        if fraction < first or (fraction == first and -dot(away, move) > closing):
            first, normal, closing = fraction, away, -dot(away, move)
        row = _next_collider(colliders, row, middle, reach)
    return (first if normal == ZERO else max(first - _CLEARANCE / closing, 0.0)), normal


@law
def _time_of_impact(
    colliders: Colliders, row: int, centre: Vector, move: Vector, radius: float, latest: float
) -> tuple[float, Vector]:
    """Infinite if it is after `latest`. A convex solid never lets Newton's method overshoot."""
    fraction, pieces = 0.0, colliders.ground.pieces
    if row < len(pieces) and is_surely_clear(pieces[row], centre, add(centre, move), radius):
        return math.inf, ZERO
    for _ in range(32):
        distance, normal = _separation(colliders, row, advance(centre, move, fraction))
        gap, closing = distance - radius, -dot(normal, move)
        if closing <= _TOUCHING or gap > closing * (latest - fraction):
            return math.inf, ZERO
        if gap <= _TOUCHING:
            break
        fraction += gap / closing
    return fraction, normal


@law
def _next_collider(colliders: Colliders, after: int, point: Vector, reach: float) -> int:
    """As `next_near`, through the pieces of ground and then through the walls."""
    ground, count = colliders.ground, len(colliders.ground.pieces)
    if after < count - 1:
        row = next_near(ground.tree, count, after, point, reach)
        if row >= 0:
            return row
    below, after = (point[0], point[1], 0.0), max(after - count, -1)
    row = next_near(colliders.wall_tree, len(colliders.walls), after, below, reach)
    return count + row if row >= 0 else -1


@law
def _separation(colliders: Colliders, row: int, point: Vector) -> tuple[float, Vector]:
    """The distance from one collider to a point, and the direction."""
    pieces = colliders.ground.pieces
    if row < len(pieces):
        touch = touch_piece(pieces[row], point)
        return touch.distance, touch.normal
    away = subtract(point, point_on_wall(colliders.walls[row - len(pieces)], point)[1])
    return norm(away), unit(away)
