"""Runs of rails across a void, with a gap after each that only a timed jump clears.

The gaps are sized for the default settings, so that a seed gives the same course under any.
"""

import numpy as np

from railgrind.common.schema import Floats
from railgrind.controllers.kinematics import fall_time, flight_distance
from railgrind.courses.course import Course
from railgrind.courses.generators.rail_builder import RailBuilder
from railgrind.rails.rail import Rail

_TAKE_OFF = 16.0  # m of level, straight rail before a gap
_SPRINT, _MAX_SPEED, _JUMP, _CATCH = 16.0, 18.0, 5.0, 1.0  # the defaults, in m/s and m
_GRAVITY, _RADIUS = 9.8, 0.5  # likewise, in m/s² and m
_TIMING_WINDOW = 4.0  # m of rail, at least, from which a jump at Sprint clears the gap
_MOST_YAW = 1.3  # rad off the run's direction, so that it never comes back on itself
_PLATFORM = {"position": (4.0, 0.0, -0.5), "size": (16.0, 8.0, 1.0)}


def random_rail_run(rng: np.random.Generator) -> Course:
    """Four to six rails, about 250 to 450 m with the gaps, from a platform."""
    builder = RailBuilder(11.0, rng.uniform(-1.5, 1.5), 0.2, rng.uniform(-0.2, 0.2))
    rails = []
    for _ in range(rng.integers(4, 7)):
        rails.append(Rail(points=_draw_rail(rng, builder)))
        builder = _across_gap(rng, builder)
    start = {"position": (0.0, 0.0, _RADIUS), "yaw_deg": rng.uniform(-15.0, 15.0)}
    return Course.model_validate(
        {"ground": False, "start": start, "platforms": [_PLATFORM], "rails": rails}
    )


def _draw_rail(rng: np.random.Generator, builder: RailBuilder) -> Floats:
    builder.run(rng.uniform(6.0, 12.0))
    for _ in range(rng.integers(1, 3)):
        kind, length = rng.random(), rng.uniform(14.0, 28.0)
        if kind < 0.15:
            builder.loop(
                rng.uniform(3.5, 5.5), rng.uniform(2.5, 3.5) * (-1.0 if kind < 0.075 else 1.0)
            )
            builder.run(4.0)
            continue
        turn = rng.uniform(max(-1.2, -_MOST_YAW - builder.yaw), min(1.2, _MOST_YAW - builder.yaw))
        rise = length * rng.uniform(-0.3, 0.2)
        builder.run(length, turn if kind < 0.75 else 0.0, rise if kind > 0.4 else 0.0)
    builder.run(_TAKE_OFF)
    return np.array(builder.points)


def _across_gap(rng: np.random.Generator, builder: RailBuilder) -> RailBuilder:
    rise = rng.uniform(-2.5, 0.6)
    # How far the feet get before they sink out of the next rail's reach.
    depth = _CATCH - rise
    rolling_off = _MAX_SPEED * fall_time(depth, _GRAVITY) + _CATCH
    jumping = flight_distance(_SPRINT, _JUMP, depth, _GRAVITY)
    builder.move(
        rng.uniform(rolling_off + 0.5, jumping - _TIMING_WINDOW), rng.uniform(-1.0, 1.0), rise
    )
    return RailBuilder(*builder.points[-1], builder.yaw + rng.uniform(-0.1, 0.1))
