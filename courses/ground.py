"""What is underfoot: the one ray cast, and the one query for the ground nearest to a point."""

import math
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.boxtree import build_tree, next_along, next_near, spatial_order
from railgrind.common.compiled.kernels import kernel, law, subroutine
from railgrind.common.compiled.records import Table, as_bytes
from railgrind.common.compiled.vectors import UP, Vector, load, store
from railgrind.common.schema import Floats
from railgrind.courses.pieces import Hit, Piece, Touch, build_pieces, hit_piece, touch_piece

DOWN = (0.0, 0.0, -1.0)
_CLEAR = 1e-6  # m by which a sphere that clears the ground may reach into it


class Ground(NamedTuple):
    has_floor: bool  # solid from z = 0 down
    pieces: Table
    tree: Floats


def build_ground(has_floor: bool, boxes: Floats, triangles: Floats) -> Ground:
    """A box is a position, a size and a rotation in degrees; a triangle is three corners."""
    pieces, bounds = build_pieces(boxes, triangles)
    order = spatial_order(bounds[:, 0] + bounds[:, 1])
    lows, highs = bounds.swapaxes(0, 1).take(order, axis=1)
    tree = build_tree(lows, highs, np.zeros(len(order)))
    return Ground(has_floor, as_bytes(pieces).take(order).view(pieces.dtype), tree)


@kernel
def lowest_top(ground: Ground) -> float:
    """The z of the lowest corner of any triangle, or of any platform's upper face."""
    lowest = math.inf
    for row in range(len(ground.pieces)):
        piece: Piece = ground.pieces[row]
        rises = piece.u[2], piece.v[2], piece.w[2]
        above_origin = min(rises[0], rises[1], 0.0)
        if piece.is_box:
            upright, depth = 0, 0.0
            for axis in range(3):
                upright = axis if abs(rises[axis]) > abs(rises[upright]) else upright
                depth += abs(rises[axis]) * piece.half[axis]
            above_origin = 2 * (abs(rises[upright]) * piece.half[upright]) - depth
        lowest = min(lowest, piece.origin[2] + above_origin)
    return lowest


@subroutine
def cast_ray(ground: Ground, origin: Vector, direction: Vector, reach: float) -> Hit:
    """The first ground within `reach` metres along the unit `direction`.

    A ray passes out of a platform that it starts in. Under the floor, every ray has length 0.
    """
    first, count = Hit(math.inf, UP), len(ground.pieces)
    if ground.has_floor and origin[2] <= 0.0:
        return Hit(0.0, UP)
    if ground.has_floor and direction[2] < 0.0 and origin[2] / -direction[2] <= reach:
        reach = origin[2] / -direction[2]
        first = Hit(reach, UP)
    row = next_along(ground.tree, count, -1, origin, direction, reach)
    while row >= 0:
        hit = hit_piece(ground.pieces[row], origin, direction)
        if hit.distance <= reach and hit.distance < first.distance:
            first, reach = hit, hit.distance
        row = next_along(ground.tree, count, row, origin, direction, reach)
    return first


@law
def touch_floor(ground: Ground, point: Vector) -> Touch:
    return Touch(point[2] if ground.has_floor else math.inf, (point[0], point[1], 0.0), UP, UP)


@subroutine
def touch_ground(ground: Ground, point: Vector, reach: float) -> Touch:
    """The nearest ground within `reach` metres. Without any, the distance is infinite."""
    nearest, count = touch_floor(ground, point), len(ground.pieces)
    row = next_near(ground.tree, count, -1, point, reach)
    while row >= 0:
        touch = touch_piece(ground.pieces[row], point)
        if touch.distance < nearest.distance:
            nearest = touch
        row = next_near(ground.tree, count, row, point, max(min(reach, nearest.distance), 0.0))
    return nearest if nearest.distance <= reach else Touch(math.inf, point, UP, UP)


@kernel
def heights_below(ground: Ground, points: Floats) -> Floats:
    """The z of the ground under each point, or -infinity. Under the floor, it is the floor's."""
    heights = np.empty(len(points))
    for k in range(len(points)):
        height = points[k, 2] - cast_ray(ground, load(points[k]), DOWN, math.inf).distance
        heights[k] = max(height, 0.0) if ground.has_floor else height
    return heights


@kernel
def cast_rays(
    ground: Ground, origins: Floats, directions: Floats, reach: float
) -> tuple[Floats, Floats]:
    """The distance and the normal of `cast_ray`, for each origin and its direction."""
    distances, normals = np.empty(len(origins)), np.empty((len(origins), 3))
    for k in range(len(origins)):
        distances[k], normal = cast_ray(ground, load(origins[k]), load(directions[k]), reach)
        store(normals[k], normal)
    return distances, normals


@kernel
def clearances(ground: Ground, points: Floats, reach: float) -> tuple[Floats, Floats]:
    """The distance and the normal of `touch_ground`, for each point."""
    distances, normals = np.empty(len(points)), np.empty((len(points), 3))
    for k in range(len(points)):
        distances[k], _, normal, _ = touch_ground(ground, load(points[k]), reach)
        store(normals[k], normal)
    return distances, normals


@kernel
def lowest_clear(ground: Ground, centre: Vector, radius: float) -> float:
    """The least z, from the centre's own up, at which a sphere is clear of the ground.

    A wall that the sphere only grazes from the side does not count: it would push, not lift.
    """
    x, y, z = centre
    while True:
        rise = max(radius - touch_floor(ground, (x, y, z)).distance, 0.0)
        row = next_near(ground.tree, len(ground.pieces), -1, (x, y, z), radius)
        while row >= 0:
            touch = touch_piece(ground.pieces[row], (x, y, z))
            depth, lifts = radius - touch.distance, touch.normal[2] > 0.1
            if depth > _CLEAR and (lifts or touch.distance <= 0.0):
                rise = max(rise, depth / touch.normal[2] if lifts else radius)
            row = next_near(ground.tree, len(ground.pieces), row, (x, y, z), radius)
        if rise <= _CLEAR:
            return z
        z += rise
