"""The settings and the latency that an episode has, for a task that draws them."""

import math

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.config import Config
from railgrind.controllers.ground import turn_cap
from railgrind.controllers.kinematics import flight_distance, jump_height
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, SPEED_UNIT, Block, Observations
from railgrind.envs.terms.scoring import Scorecard
from railgrind.envs.terms.term import block
from railgrind.sim.body import Body, speed_of

SETTING_NAMES = (
    *("base_rate", "speed_decay", "brake_sensitivity"),
    *("run_speed", "sprint_speed", "acceleration", "deceleration"),
    *("jump_speed", "air_control", "ground_time"),
    *("rail_stand_speed", "rail_fast_speed", "rail_sprint_speed", "rail_max_speed"),
    *("downhill_acceleration", "uphill_deceleration", "slope_friction", "gravity"),
)


@law
def _settings(config: Config) -> tuple[float, ...]:
    turning, gait, jump, grind = config.turning, config.gait, config.jump, config.grind
    return (
        *(turning.base_rate, turning.speed_decay, turning.brake_sensitivity),
        *(gait.run_speed, gait.sprint_speed, gait.acceleration, gait.deceleration),
        *(jump.speed, jump.air_control, jump.ground_time),
        *(grind.stand_speed, grind.fast_speed, grind.sprint_speed, grind.max_speed),
        *(grind.downhill_acceleration, grind.uphill_deceleration, grind.slope_friction),
        config.physics.gravity,
    )


USUAL_SETTINGS = np.array(_settings(Config()))

CONDITIONS = block(
    Block.CONDITIONS,
    ("latency", 0, 4, 1),
    ("queued_steer", -1, 1, -1),
    ("queued_throttle", -1, 1, 1),
    ("queued_jump", -1, 1, 1),
    *((name, -4, 4, 1) for name in SETTING_NAMES),
)


@law
def write_conditions(out: Observations, at: int, body: Body, card: Scorecard) -> None:
    """A setting is given as the number of doublings from its default."""
    out[at] = card.latency
    for k in range(3):
        out[at + 1 + k] = card.last_action[k] if card.latency else 0.0
    for k, value in enumerate(_settings(body.config)):
        out[at + 4 + k] = math.log2(max(value / USUAL_SETTINGS[k], 1e-9))


ABILITIES = block(
    Block.ABILITIES,
    ("air_acceleration", -4, 4, 1),
    ("jump_height", 0, 3, 1),
    ("jump_time", 0, 3, 1),
    ("speed_share", 0, 3, 1),
    ("stopping_time", 0, 3, 1),
    ("turn_rate", -4, 4, 1),
)


@law
def write_abilities(out: Observations, at: int, body: Body) -> None:
    """What the settings come to, at the speed that the body has."""
    config, speed = body.config, speed_of(body)
    seconds = flight_distance(1.0, config.jump.speed, 0.0, config.physics.gravity)
    out[at] = math.log2(max(config.jump.air_acceleration / SPEED_UNIT, 1e-9))
    out[at + 1] = jump_height(config.jump, config.physics.gravity) / CLEARANCE_UNIT
    out[at + 2] = seconds
    out[at + 3], out[at + 4] = speed / config.gait.sprint_speed, speed / config.gait.deceleration
    out[at + 5] = math.log2(turn_cap(speed, config.turning))
