"""Parkour: reach the finish of any level, whatever it is made of."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.generators.parkour.levels import parkour_level
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.body import BODY, GRIND
from railgrind.envs.terms.conditions import ABILITIES, CONDITIONS
from railgrind.envs.terms.surroundings import NEAR_RAILS, SCAN
from railgrind.envs.terms.way import GOAL, WAY_AHEAD

_RANGES = {
    "physics.gravity": [8.0, 60.0],
    "gait.run_speed": [4.0, 14.0],
    "gait.sprint_speed": [4.4, 18.0],
    "gait.acceleration": [5.0, 150.0],
    "gait.deceleration": [5.0, 150.0],
    "jump.speed": [3.8, 16.5],
    "jump.air_acceleration": [5.0, 60.0],  # only in a variant whose `config` does not fix it
    "jump.air_control": [0.3, 1.0],
    "turning.base_rate": [3.0, 13.0],
    "turning.speed_decay": [0.0, 0.35],
    "turning.brake_sensitivity": [0.0, 3.0],
    "grind.speeds": [[4.5, 9.0, 13.0], [9.0, 15.0, 20.0]],
    "grind.max_speed": [16.0, 24.0],
}
_JUMP_HEIGHTS = (0.9, 2.2)  # m
_ALL_USUAL, _TABLE_USUAL = 0.2, 0.25  # shares of the levels
_PPO = {
    "train": {"steps": 8_000_000, "practice": {"ground": 1.0, "gap": 3.0, "rail": 0.7}},
    "ppo": {
        "net_arch": (128, 128, 128),
        "n_envs": 256,
        "batch_size": 2048,
        "learning_rate": 1.5e-3,
        "gamma": 0.997,
        "gae_lambda": 0.9,
        "actor_vf_coef": 0.5,
        "choices": (0, 0, 2),
        "ent_coef": 0.002,
        "bounds_coef": 0.003,
        "choice_coef": 0.002,
        "noise_memory": (0.5, 0.7, 0.0),
        "action_bias": (0.0, 0.3, -0.6),
        "mixed_precision": True,
        "validate_every": 2_000_000,
    },
    "reward": {"progress": 0.02, "time": -0.1, "finish": 2.0, "fail": -4.0, "jump": 0.0},
}


def _draw_character(
    ranges: Mapping[str, Floats], config: Config, rng: np.random.Generator
) -> dict[str, Any]:
    """Settings that go together as a game's do. Some tables keep their usual numbers."""
    is_usual = rng.random() < _ALL_USUAL
    kept = {table for table in Config.model_fields if is_usual or rng.random() < _TABLE_USUAL}
    shares = dict(zip(_RANGES, rng.random(len(_RANGES)), strict=True))
    shares["gait.deceleration"] = 0.7 * shares["gait.acceleration"] + 0.3 * rng.random()
    drawn = {
        key: low * (high / low) ** shares[key] if low.all() else low + (high - low) * shares[key]
        for key, (low, high) in ranges.items()
        if key.partition(".")[0] not in kept
    }
    if "jump.speed" in ranges and not is_usual:
        height = np.interp(shares["jump.speed"], (0, 1), _JUMP_HEIGHTS)
        speed = math.sqrt(2 * drawn.get("physics.gravity", config.physics.gravity) * height)
        drawn["jump.speed"] = np.clip(speed, *ranges["jump.speed"])
    if "gait.run_speed" in drawn:
        sprint = drawn.get("gait.sprint_speed", config.gait.sprint_speed)
        drawn["gait.run_speed"] = min(drawn["gait.run_speed"], sprint)
    return drawn


PARKOUR = Task(
    BODY + GRIND + CONDITIONS + ABILITIES + GOAL + WAY_AHEAD + SCAN + NEAR_RAILS,
    parkour_level,
    goal="finish",
    config={"jump": {"air_acceleration": 10.0}},
    randomize=_RANGES,
    level_settings=_draw_character,
    training={"ppo": _PPO},
)
