"""The editions of the training defaults. A run or a sweep keeps the one that it began with.

A change to a default is a new edition: add it here, with the former value in each one before it.
A new setting needs none, if its default does what was done without it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from railgrind.agents.runs.hyperparameters import Layer
from railgrind.common.errors import InputError
from railgrind.envs.registry import BUILT_IN, get_task
from railgrind.envs.tasks.rail_maze import RAIL_MAZE


class Edition(NamedTuple):
    """How its defaults differ from today's."""

    former: Mapping[str, Layer]  # by algorithm; they override a task's own
    heeds_users_tasks: bool  # else only a built-in task has training defaults of its own
    shortens_first_run: bool = False
    in_mazes: Layer | None = None  # in place of RailMaze's own defaults for PPO

    def task_defaults(self, env_id: str, algo: str) -> Layer:
        task = get_task(env_id)
        if self.in_mazes and task.training.get("ppo") == RAIL_MAZE.training["ppo"]:
            task = replace(task, training={**task.training, "ppo": self.in_mazes})
        return task.training_defaults(algo) if self.heeds_users_tasks or env_id in BUILT_IN else {}


_PPO_WITH_ADAM: Layer = {
    "train": {"steps": 3_000_000},
    "ppo": {
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "n_steps": 64,
        "n_epochs": 4,
        "ent_coef": 0.001,
    },
}

_MAZE_BY_NOISE: Layer = {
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
    "reward": {"time": -0.1, "fail": 0.0, "jump": 0.0},
}

EDITIONS = {
    1: Edition({"ppo": _PPO_WITH_ADAM}, heeds_users_tasks=False, in_mazes=_MAZE_BY_NOISE),
    2: Edition({}, heeds_users_tasks=False, in_mazes=_MAZE_BY_NOISE),
    3: Edition({}, heeds_users_tasks=True, in_mazes=_MAZE_BY_NOISE),
    4: Edition({}, heeds_users_tasks=True, shortens_first_run=True, in_mazes=_MAZE_BY_NOISE),
    5: Edition({}, heeds_users_tasks=True, shortens_first_run=True),
}
LATEST = max(EDITIONS)

# By a settings file's format: the edition that it began with. A run states every setting that its
# release had, so whatever it leaves out was still done as in that edition.
_FIRST_EDITIONS = {1: 1}


def edition_of_run(settings: Mapping[str, Any]) -> Edition:
    return EDITIONS[_FIRST_EDITIONS[settings.get("format", 1)]]


def edition_of_sweep(manifest: Mapping[str, Any]) -> Edition:
    """Its spec states only some settings, so its manifest names the edition, from the second on."""
    number = manifest.get("defaults", 1)
    if number not in list(EDITIONS):
        raise InputError(f"defaults must be from 1 to {LATEST}; upgrade railgrind")
    return EDITIONS[number]
