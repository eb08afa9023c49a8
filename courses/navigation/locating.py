"""Which node of the graph a body is at, and which come after it."""

import math

import numpy as np

from railgrind.common.compiled.boxtree import BoxTree, next_near
from railgrind.common.compiled.kernels import borrowing_kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import Vector, load, norm, subtract
from railgrind.common.schema import Floats, Indices
from railgrind.rails.constraint import Ride
from railgrind.rails.path import Path


@law
def nearest_node(nodes: Table, order: Floats, tree: BoxTree, centre: Vector, reach: float) -> int:
    """Of those in `order`, which `tree` is over; -1 if none is within `reach` metres."""
    nearest, k = -1, next_near(tree, len(order), -1, centre, reach)
    while k >= 0:
        distance = norm(subtract(load(nodes[int(order[k])].centre), centre))
        if distance < reach:
            nearest, reach = int(order[k]), distance
        k = next_near(tree, len(order), k, centre, reach)
    return nearest


@law
def node_near(nodes: Table, centre: Vector) -> int:
    """Of them all, for a body that was put there. It will sooner come down than go up."""
    nearest, least = 0, math.inf
    for k in range(len(nodes)):
        x, y, z = subtract(load(nodes[k].centre), centre)
        cost = x * x + y * y + (z * (2.0 if z > 0.0 else 0.2)) ** 2
        if cost < least:
            nearest, least = k, cost
    return nearest


@borrowing_kernel
def find_node_near(nodes: Table, centre: Vector) -> int:
    return node_near(nodes, centre)


@law
def node_on_rail(first: int, count: int, path: Path, ride: Ride) -> int:
    """From `first`, a rail has `count` nodes along its points, and then as many back."""
    along = int(ride.s / path.length * (count - 1) + 0.5)
    return first + (along if ride.direction > 0.0 else 2 * count - 1 - along)


def nodes_from(onward: Table, node: int) -> Indices:
    """It, and those that its way passes."""
    following, rows = onward["next"], [node]
    while following[rows[-1]] >= 0:
        rows.append(following[rows[-1]])
    return np.array(rows)
