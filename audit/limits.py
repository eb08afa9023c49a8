"""What the settings allow. The laws are those that the in-env server applies."""

from typing import Any, cast

import numpy as np

from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.ground import turn_cap
from railgrind.controllers.kinematics import launch_speed


def caps(speeds: Floats, config: Config) -> Floats:
    """The server's turn cap at each of the speeds."""
    return cast(Floats, turn_cap(cast(Any, speeds), config.turning))


def fastest_speed(config: Config) -> float:
    """The most, in m/s, that the body can have on the ground or carry off a rail."""
    return max(launch_speed(config.grind.max_speed, config.jump), config.gait.top_speed)


def impossible_speed(config: Config) -> float:
    """A speed, in m/s, well past any honest one, and at least a radius in each tick."""
    return max(config.physics.radius * config.physics.tick_rate, 1.15 * fastest_speed(config))


def rail_levels(config: Config) -> Floats:
    grind = config.grind
    return np.array([grind.stand_speed, grind.fast_speed, grind.sprint_speed])
