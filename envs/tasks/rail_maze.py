"""RailMaze: find and ride the fastest way through a branching network of rails over a void."""

from railgrind.courses.generators.mazes import random_maze
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.body import BODY, GRIND
from railgrind.envs.terms.maze import BRANCHES, COMPASS, WAY

_PPO = {
    "train": {"steps": 10_000_000, "practice": True},
    "ppo": {
        "net_arch": (128, 128, 128),
        "n_envs": 256,
        "batch_size": 2048,
        "gamma": 0.997,
        "gae_lambda": 0.9,
        "actor_vf_coef": 0.5,
        "choices": (5, 3, 2),
        "choice_coef": 0.003,
        "noise_memory": (0.9, 0.9, 0.0),
        "action_bias": (0.0, 0.3, -0.6),
        "mixed_precision": True,
        "validate_every": 2_000_000,
    },
    # Practice ends on the next rail, so `finish` pays for each landing. Most early jumps end in a
    # fall, and an agent that paid dearly for those would stop jumping.
    "reward": {"progress": 0.05, "time": -0.05, "fail": -1.0, "jump": 0.0},
}

# `to_finish` is left out: it follows the shortest way, and finding that is the task.
RAIL_MAZE = Task(
    BODY + GRIND + COMPASS + WAY + BRANCHES,
    random_maze,
    goal="maze",
    steep_is_wall=True,
    training={"ppo": _PPO},
)
