"""The shipped GrindRace policy: `python recipes/grind_race.py RUN` writes RUN/GrindRace-v0.onnx

A rail is safe and a detour's loss is spread over several seconds, so PPO left to itself rides every
one. It also unlearns jumping before it finds what a jump is for. So it learns on a variant of the
task that charges for detours, is shown how to jump, and learns on with shortcuts paid for too.
"""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
from stable_baselines3 import PPO

import railgrind
from railgrind.agents.runs.editions import EDITIONS, LATEST
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import RunConfig, resolve
from railgrind.agents.sb3_adapter import Sb3VecEnv
from railgrind.agents.training.checkpoint import read_checkpoint
from railgrind.agents.training.learner import Learner
from railgrind.agents.training.loop import train
from railgrind.cli.progress import training_progress
from railgrind.common.progress import track
from railgrind.recipes.first_jumps import teach_jumps

_GRIND_RACE = "railgrind/GrindRace-v0"
_NO_DETOURS, _SHORTCUTS = "recipes/NoDetours-v0", "recipes/Shortcuts-v0"
_FAIR_SHARE = 0.9  # of the metres ridden that should be progress; a shortcut's ramps fall short too

FIRST: Layer = {
    "train": {"env": _GRIND_RACE, "steps": 10_000_000, "validation_episodes": 256},
    "ppo": {
        "net_arch": (128, 128, 128),
        "n_steps": 64,
        "batch_size": 2048,
        "n_epochs": 3,
        "gamma": 0.99,
        "gae_lambda": 0.93,
        "ent_coef": 0.002,
        "validate_every": 2_500_000,
    },
    "reward": {"wall_hit": -6.0},
}
SECOND: Layer = {
    "train": {"steps": 15_000_000},  # in all, so the rate begins at a third of this one
    "ppo": {"learning_rate": 2.5e-3},
    "reward": {"jump": 0.0, "time": -0.6, "wall_hit": -15.0, "wall_contact": -10.0},
}


def _ridden(state: Any) -> tuple[Any, Any]:
    """The metres ridden on a rail in this step, and the progress that they made."""
    before = state.previous
    on_rail = (state.rail >= 0) & (before.rail >= 0)
    metres = state.speed * (state.time - before.time)
    return on_rail * metres, on_rail * (state.progress - before.progress)


def wasted_metres(state: Any) -> Any:
    metres, progress = _ridden(state)
    return np.maximum(_FAIR_SHARE * metres - progress, 0.0)


def saved_metres(state: Any) -> Any:
    metres, progress = _ridden(state)
    return np.maximum(progress - metres, 0.0)


def make(folder: Path, first: Layer = FIRST, second: Layer = SECOND, lessons: int = 1500) -> None:
    """A first stage that was stopped goes on if it is given the same folder again."""
    task = railgrind.get_task(_GRIND_RACE)
    detour = railgrind.Reward("detour", wasted_metres, weight=-0.3, mirror=1)
    shortcut = railgrind.Reward("shortcut", saved_metres, weight=0.15, mirror=1)
    railgrind.register(_NO_DETOURS, replace(task, rewards=(*task.rewards, detour)))
    rewards = (*task.rewards, replace(detour, weight=-0.8), shortcut)
    railgrind.register(_SHORTCUTS, replace(task, rewards=rewards))

    settings = resolve(first, {"train": {"env": _NO_DETOURS}})
    with training_progress(settings.train.steps) as show:
        train(settings, folder, on_progress=show, spare_core=True)
    settings = resolve(first, second, {"train": {"env": _SHORTCUTS}})
    policy = _with_jumps(settings, Run(folder).checkpoint("latest"), lessons)
    as_trained = EDITIONS[LATEST]._replace(shortens_first_run=False)
    save_as(policy, resolve(first, second, edition=as_trained), folder / "GrindRace-v0.onnx")


def save_as(model: bytes, settings: RunConfig, path: Path) -> None:
    """A variant observes what its task does, so its policy needs only that task's label."""
    policy = onnx.load_from_string(model)
    facts = {fact.key: fact.value for fact in policy.metadata_props}
    label = {"env_id": settings.train.env, "settings": settings.as_toml()}
    onnx.helper.set_model_props(policy, facts | label)
    onnx.save(policy, path)


def _with_jumps(settings: RunConfig, checkpoint: Path, lessons: int) -> bytes:
    ppo = settings.ppo
    env = railgrind.make_sb3_vec_env(settings.train.env, ppo.n_envs, **settings.env_keywords)
    with closing(env), closing(Learner(settings, cast(Sb3VecEnv, env), apart=True)) as learner:
        learner.take(read_checkpoint(checkpoint))
        teach_jumps(cast(PPO, learner.model), lessons)
        starts = range(learner.steps, settings.train.steps - ppo.n_envs, ppo.n_envs * ppo.n_steps)
        for _ in track(starts, len(starts), "learning to jump"):
            learner.learn_round()
        return learner.export()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
