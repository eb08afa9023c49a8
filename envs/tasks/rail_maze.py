"""RailMaze: find and ride the fastest way through a branching network of rails over a void."""

from railgrind.courses.generators.mazes import random_maze
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.body import BODY, GRIND
from railgrind.envs.terms.maze import BRANCHES, COMPASS, WAY

_PPO = {
    "train": {"steps": 7_000_000, "practice": True},
    "ppo": {
        "net_arch": (128, 128, 128),
        "n_steps": 64,
        "batch_size": 2048,
        "n_epochs": 3,
        "gamma": 0.975,
        "ent_coef": 0.01,
        "bounds_coef": 0.02,
    },
    # Most early jumps end in a fall. An agent that paid dearly for those would stop jumping.
    "reward": {"time": -0.1, "fail": 0.0, "jump": 0.0},
}

# `to_finish` is left out: it follows the shortest way, and finding that is the task.
RAIL_MAZE = Task(
    BODY + GRIND + COMPASS + WAY + BRANCHES,
    random_maze,
    goal="maze",
    steep_is_wall=True,
    training={"ppo": _PPO},
)
