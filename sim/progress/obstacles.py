"""The platforms that stand on a circuit, measured along and across its track."""

import math

import numpy as np

from railgrind.common.compiled.boxtree import BoxTree
from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Record, Table, as_bytes, layout
from railgrind.common.compiled.vectors import Vector, advance, load, wrap
from railgrind.common.schema import Floats
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.pieces import Piece
from railgrind.sim.route import (
    cell_fraction,
    circuit_cell,
    edge_distances,
    section_at,
    station_in,
    walk,
)

_FLUSH = 0.05  # m; a platform that stands no higher is part of the track


class Obstacle(Record):
    start: float  # stations, m
    end: float
    left: float  # m from the centre line to each side, left positive
    right: float
    front_height: float  # of its top above the track, m
    back_height: float
    last_end: float  # the greatest `end` up to this row, so that it can be searched


NO_OBSTACLES = np.zeros(0, layout(Obstacle))


def find_obstacles(pieces: Table, route: Table, tree: BoxTree, cross_slopes: Floats) -> Table:
    """In the order of their starts."""
    found = np.zeros(np.count_nonzero(pieces["is_box"]), layout(Obstacle))
    found = found[: _measure_all(pieces, route, tree, cross_slopes, found)]
    found = as_bytes(found)[found["start"].argsort(kind="stable")].view(found.dtype)
    found["last_end"] = np.maximum.accumulate(found["end"])
    return found


@kernel
def _measure_all(
    pieces: Table, route: Table, tree: BoxTree, cross_slopes: Floats, found: Table
) -> int:
    count = 0
    for row in range(len(pieces)):
        box: Piece = pieces[row]
        cell = circuit_cell(route, tree, 0, load(box.origin)) if box.is_box else -1
        for corner in range(8 if box.is_box else 0):
            if cell < 0:
                cell = circuit_cell(route, tree, 0, _corner(box, corner))
        if cell >= 0:
            count += _measure(box, route, cell, cross_slopes, found[count])
    return count


@law
def _corner(box: Piece, number: int) -> Vector:
    point, axes = load(box.origin), (load(box.u), load(box.v), load(box.w))
    for axis in range(3):
        point = advance(point, axes[axis], box.half[axis] * (1 - 2 * (number >> axis & 1)))
    return point


@law
def _measure(box: Piece, route: Table, near: int, cross_slopes: Floats, out: Obstacle) -> bool:
    """Fill `out`, and say whether the box is in a runner's way."""
    lap, lowest = route[-1].station, math.inf
    middle = station_in(route, walk(route, True, near, load(box.origin)), load(box.origin))
    out.start, out.end, out.left, out.right = math.inf, -math.inf, -math.inf, math.inf
    out.front_height = out.back_height = -math.inf
    for corner in range(8):
        point = _corner(box, corner)
        cell = walk(route, True, near, point)
        centre, _, half, _ = section_at(route, cell, cell_fraction(route, cell, point))
        left = half - edge_distances(route, cell, point)[0]
        height = point[2] - centre[2] - left * cross_slopes[cell]
        ahead = wrap(station_in(route, cell, point) - middle, lap)
        out.start, out.end = min(out.start, middle + ahead), max(out.end, middle + ahead)
        out.left, out.right = max(out.left, left), min(out.right, left)
        lowest = min(lowest, height)
        if ahead < 0.0:
            out.front_height = max(out.front_height, height)
        else:
            out.back_height = max(out.back_height, height)
    return max(out.front_height, out.back_height) > _FLUSH and lowest < WALL_HEIGHT
