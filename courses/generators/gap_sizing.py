"""Where to put the far side of a gap, from the closed forms of the laws at their default settings.

A rail captures feet that pass its entry within `CATCH` above or below. So each function puts the
entry on a flight that the laws allow, and keeps a stated margin in hand.
"""

import math

import numpy as np

from railgrind.common.compiled.records import as_table
from railgrind.config import Config
from railgrind.controllers.air import air_turn_cap
from railgrind.controllers.kinematics import flight_distance, launch
from railgrind.courses.generators.rail_builder import RailBuilder, Waypoint
from railgrind.rails.exit_speed import sprint_exit_speed

DEFAULTS = Config()
SPRINT, JUMP = DEFAULTS.grind.sprint_speed, DEFAULTS.jump.speed  # m/s
CATCH = 1.0  # m; a rail's search radius

_GRINDS = as_table(DEFAULTS)["grind"]


def exit_speed(builder: RailBuilder) -> float:
    """In m/s, of a rider who sprints along the rail as far as it is built."""
    return sprint_exit_speed(np.array(builder.points), _GRINDS)


def longest_jump(speed: float, drop: float, pitch: float = 0.0, jump: float = JUMP) -> float:
    """Metres from a take-off to where the feet sink out of reach of a rail `drop` below."""
    level, rise = launch(speed, math.sin(pitch), jump) if pitch else (speed, jump)
    return float(flight_distance(level, rise, drop + CATCH, DEFAULTS.physics.gravity))


def shortest_jump(speed: float, drop: float, jump: float) -> float:
    """Metres from a level take-off to where a rail `drop` below comes within reach."""
    return longest_jump(speed, drop - 2 * CATCH, jump=jump)


def air_turn(speed: float, length: float) -> float:
    """The most, in radians, that a flight of `length` metres can turn."""
    return air_turn_cap(speed, DEFAULTS.turning, DEFAULTS.jump) * length / speed


def across(end: Waypoint, speed: float, drop: float, window: float, steer: float = 0.0) -> Waypoint:
    """The entry that a jump reaches from anywhere on the last `window` metres before `end`.

    The flight turns left at the share `steer` of the cap in the air. A negative window is by how
    much the longest jump falls short.
    """
    length = longest_jump(speed, drop) - window
    return end.along_arc(length, steer * air_turn(speed, length)).moved(0.0, 0.0, -drop)
