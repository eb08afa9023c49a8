"""The settings and the latency that an episode has, for a task that draws them."""

import math

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.config import Config
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.scoring import Scorecard
from railgrind.envs.terms.term import block
from railgrind.sim.body import Body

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
