"""How a kernel reaches each body's own course without copying it.

Courses differ in size and many bodies may share one, so they cannot sit in one array. Instead each
body has a row with the address and length of every table of its `Geometry`. Whoever stores a row
must keep that `Geometry` alive.
"""

import numpy as np
from numba import carray
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import law, pointer
from railgrind.common.compiled.records import layout
from railgrind.courses.circuits.walls import Wall
from railgrind.courses.pieces import Piece
from railgrind.rails.path import Network, Path, Sample
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.obstacles import Obstacle
from railgrind.sim.progress.ways import Link, Way
from railgrind.sim.route import Section

Addresses = NDArray[np.intp]
ADDRESS_SHAPE = (len(Geometry._fields) - 1 + len(Network._fields), 2)

_FACTS, _SECTION, _WALL, _PIECE = layout(Facts), layout(Section), layout(Wall), layout(Piece)
_WAY, _LINK, _PATH, _SAMPLE = layout(Way), layout(Link), layout(Path), layout(Sample)
_OBSTACLE = layout(Obstacle)


def addresses_of(geometry: Geometry) -> list[tuple[int, int]]:
    tables = (*geometry[:-1], *geometry.rails)
    return [(table.ctypes.data, len(table)) for table in tables]


@law
def geometry_at(addresses: Addresses, body: int) -> Geometry:
    """The inverse of `addresses_of`. Only compiled code can call it."""
    return Geometry(
        carray(pointer(addresses[body, 0, 0]), addresses[body, 0, 1], _FACTS),
        carray(pointer(addresses[body, 1, 0]), addresses[body, 1, 1], _SECTION),
        carray(pointer(addresses[body, 2, 0]), (addresses[body, 2, 1], 6), np.float64),
        carray(pointer(addresses[body, 3, 0]), addresses[body, 3, 1], _WALL),
        carray(pointer(addresses[body, 4, 0]), (addresses[body, 4, 1], 6), np.float64),
        carray(pointer(addresses[body, 5, 0]), addresses[body, 5, 1], _PIECE),
        carray(pointer(addresses[body, 6, 0]), (addresses[body, 6, 1], 6), np.float64),
        carray(pointer(addresses[body, 7, 0]), addresses[body, 7, 1], np.float64),
        carray(pointer(addresses[body, 8, 0]), addresses[body, 8, 1], _WAY),
        carray(pointer(addresses[body, 9, 0]), addresses[body, 9, 1], _LINK),
        carray(pointer(addresses[body, 10, 0]), addresses[body, 10, 1], _OBSTACLE),
        Network(
            carray(pointer(addresses[body, 11, 0]), addresses[body, 11, 1], _PATH),
            carray(pointer(addresses[body, 12, 0]), addresses[body, 12, 1], _SAMPLE),
            carray(pointer(addresses[body, 13, 0]), addresses[body, 13, 1], np.float64),
            carray(pointer(addresses[body, 14, 0]), (addresses[body, 14, 1], 6), np.float64),
        ),
    )
