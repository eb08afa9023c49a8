"""Where a sphere presses on a circuit's walls."""

import math

import numpy as np

from railgrind.common.compiled.boxtree import build_tree, next_near
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array3, Record, Table, layout
from railgrind.common.compiled.vectors import (
    ZERO,
    Vector,
    clamp,
    dot,
    load,
    mix,
    nearest_fraction,
    norm,
    subtract,
)
from railgrind.common.schema import Floats
from railgrind.controllers.constants import WALL_HEIGHT

WallPoint = tuple[float, Vector]  # metres away, and the point


class Wall(Record):
    """One straight piece, seen from above."""

    start: Array3
    end: Array3
    arrival: Array3  # the direction of the piece that ends at `start`; zero if there is none
    start_height: float  # of its foot, m
    end_height: float
    is_last: bool  # no piece starts at `end`


def build_walls(feet: list[Floats]) -> tuple[Table, Floats]:
    """The pieces of polylines (x, y, z), and a tree over them at z = 0."""
    walls = np.zeros(sum(len(line) - 1 for line in feet), layout(Wall))
    starts, ends = np.empty((2, len(walls), 3))
    first = 0
    for line in feet:
        last = first + len(line) - 1
        starts[first:last], ends[first:last] = line[:-1], line[1:]
        first = last
    walls["start_height"], walls["end_height"] = starts[:, 2], ends[:, 2]
    starts[:, 2] = ends[:, 2] = 0.0
    walls["start"], walls["end"] = starts, ends
    spans, first = ends - starts, 0
    walls["arrival"][1:] = spans[:-1]
    for line in feet:
        last = first + len(line) - 2
        is_closed = line[0].tolist() == line[-1].tolist()
        walls["arrival"][first], walls["is_last"][last] = spans[last] * is_closed, not is_closed
        first = last + 1
    return walls, build_tree(starts, ends, np.zeros(len(walls)))


@law
def point_on_wall(wall: Wall, centre: Vector) -> tuple[float, Vector]:
    """How far along the piece its nearest point lies, from 0 to 1, and that point."""
    start, end = load(wall.start), load(wall.end)
    fraction = nearest_fraction((centre[0], centre[1], 0.0), start, end)
    x, y, _ = mix(start, end, fraction)
    foot = wall.start_height + fraction * (wall.end_height - wall.start_height)
    return fraction, (x, y, clamp(centre[2], foot, foot + WALL_HEIGHT))


@law
def nearest_walls(
    walls: Table, tree: Floats, centre: Vector, reach: float
) -> tuple[WallPoint, WallPoint]:
    """The two nearest places on the walls, of those that may be within `reach` metres.

    Only local minima of the distance count. The joint between two pieces of a smooth wall is none,
    so it cannot kick the body as a mesh's inner edge would.
    """
    below = (centre[0], centre[1], 0.0)
    first, second = (math.inf, ZERO), (math.inf, ZERO)
    row = next_near(tree, len(walls), -1, below, reach)
    while row >= 0:
        wall: Wall = walls[row]
        fraction, point = point_on_wall(wall, centre)
        if (fraction < 1.0 or wall.is_last) and (
            fraction > 0.0 or dot(subtract(below, load(wall.start)), load(wall.arrival)) >= -1e-12
        ):
            found = (norm(subtract(centre, point)), point)
            if found[0] < first[0]:
                first, second = found, first
            elif found[0] < second[0]:
                second = found
        row = next_near(tree, len(walls), row, below, reach)
    return first, second
