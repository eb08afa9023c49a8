"""A circuit as even cross-sections, seen from above."""

import math
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.vectors import wrap
from railgrind.common.schema import Floats
from railgrind.controllers.constants import TURN


class Track(NamedTuple):
    """Even cross-sections of a circuit. The last repeats the first. Lengths are horizontal."""

    centre: Floats  # x, y
    tangents: Floats  # unit x, y
    left: Floats  # m from the centre to the left edge
    right: Floats
    length: float  # m
    elevations: Floats  # z of the centre
    cross_slopes: Floats  # m of rise for each metre to the left

    @property
    def stations(self) -> Floats:
        """Metres from the start."""
        return np.arange(len(self.centre)) / (len(self.centre) - 1) * self.length

    @property
    def spacing(self) -> float:
        """Metres from one cross-section to the next."""
        return self.length / (len(self.centre) - 1)

    @property
    def centre_line(self) -> Floats:
        """The centre with its elevations: x, y, z."""
        return np.column_stack([self.centre, self.elevations])

    @property
    def headings(self) -> Floats:
        """The yaw of each tangent, in radians and not wrapped."""
        return _headings(self.tangents)

    @property
    def normals(self) -> Floats:
        """Unit vectors to the left."""
        return self.tangents[:, ::-1] * (-1.0, 1.0)

    def edges(self) -> tuple[Floats, Floats]:
        """The left and right edges. They fold over where a bend is tighter than they are far."""
        return _edges(self.centre, self.tangents, self.left, self.right)


@kernel
def _headings(tangents: Floats) -> Floats:
    headings, yaw = np.empty(len(tangents)), 0.0
    for k in range(len(tangents)):
        yaw += wrap(math.atan2(tangents[k, 1], tangents[k, 0]) - yaw, TURN)
        headings[k] = yaw
    return headings


@kernel
def _edges(centre: Floats, tangents: Floats, left: Floats, right: Floats) -> tuple[Floats, Floats]:
    left_edge, right_edge = np.empty((len(centre), 2)), np.empty((len(centre), 2))
    for k in range(len(centre)):
        for axis, normal in enumerate((-tangents[k, 1], tangents[k, 0])):
            left_edge[k, axis] = centre[k, axis] + normal * left[k]
            right_edge[k, axis] = centre[k, axis] - normal * right[k]
    return left_edge, right_edge
