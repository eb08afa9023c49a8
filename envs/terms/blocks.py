"""The blocks of built-in observations.

A `write_…` law fills `out`, from index `at`, with the elements that are declared above it.
"""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

Observations = NDArray[np.float32]

SPEED_UNIT = 10.0  # m/s
DISTANCE_UNIT = 20.0  # m
OFFSET_UNIT = 4.0  # m
CLEARANCE_UNIT = 2.0  # m
CURVATURE_UNIT = 0.2  # 1/m


class Block(IntEnum):
    BODY = auto()
    STATE = auto()
    FINISH = auto()
    GRIND = auto()
    CAMERA = auto()
    TRACK = auto()
    NEXT_RAIL = auto()
    ROUTE = auto()
    GAP = auto()
    COMPASS = auto()
    WAY = auto()
    BRANCHES = auto()
    GRADES = auto()
    OBSTACLES = auto()
    CONDITIONS = auto()
    RIVALS = auto()
    STANDING = auto()
    ABILITIES = auto()
    GOAL = auto()
    WAY_AHEAD = auto()
    SCAN = auto()
    NEAR_RAILS = auto()
    LIDAR = auto()  # it has a kernel of its own


NEED_A_CIRCUIT = (Block.TRACK, Block.NEXT_RAIL, Block.GRADES, Block.OBSTACLES)
NEED_A_MAZE = (Block.COMPASS, Block.WAY, Block.BRANCHES)
NEED_A_WAY = (Block.WAY_AHEAD, Block.SCAN)
