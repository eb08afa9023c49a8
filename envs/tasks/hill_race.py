"""HillRace: a lap over hills, past obstacles and rails, under settings that differ each time."""

import numpy as np

from railgrind.config import Config
from railgrind.courses.generators.hill_races import hill_race
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.body import BODY, FINISH, GRIND
from railgrind.envs.terms.conditions import CONDITIONS
from railgrind.envs.terms.rails import NEXT_RAIL
from railgrind.envs.terms.terrain import GRADES, OBSTACLES
from railgrind.envs.terms.track import TRACK

_SHARES = (0.7, 1.3)  # of each default
_DRAWN = {
    "turning": ("base_rate", "speed_decay", "brake_sensitivity"),
    "gait": ("run_speed", "sprint_speed", "acceleration", "deceleration"),
    "jump": ("speed", "air_control", "ground_time"),
    "grind": (
        *("speeds", "max_speed"),
        *("downhill_acceleration", "uphill_deceleration", "slope_friction"),
    ),
}
_DEFAULTS = Config().model_dump()
_PPO = {
    "train": {"steps": 5_000_000},
    "ppo": {"net_arch": (128, 128, 128), "n_epochs": 3, "gamma": 0.99, "ent_coef": 0.001},
    "reward": {"wall_hit": -5.0},
}

HILL_RACE = Task(
    BODY + FINISH + TRACK + GRIND + NEXT_RAIL + GRADES + OBSTACLES + CONDITIONS,
    hill_race,
    goal="lap",
    randomize={
        f"{table}.{key}": np.multiply.outer(_SHARES, _DEFAULTS[table][key]).round(9).tolist()
        for table, keys in _DRAWN.items()
        for key in keys
    },
    latency=(0, 1),
    steep_is_wall=True,
    training={"ppo": _PPO},
)
