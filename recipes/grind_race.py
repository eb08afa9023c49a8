"""The shipped GrindRace policy: `python recipes/grind_race.py RUN` writes RUN/GrindRace-v0.onnx

A rail is safe and a detour's loss is spread over several seconds, so PPO left to itself rides every
one. Here it learns on a variant of the task that charges for each metre of a detour at once.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import railgrind
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.loop import train
from railgrind.cli.progress import training_progress

_GRIND_RACE, _NO_DETOURS = "railgrind/GrindRace-v0", "recipes/NoDetours-v0"
_FAIR_SHARE = 0.9  # of the metres ridden that should be progress; a shortcut's ramps fall short too

SETTINGS: Layer = {
    "train": {"env": _GRIND_RACE, "steps": 10_000_000, "validation_episodes": 256},
    "ppo": {
        "net_arch": (128, 128, 128),
        "n_envs": 128,
        "n_steps": 64,
        "batch_size": 2048,
        "n_epochs": 3,
        "learning_rate": 2e-3,
        "gamma": 0.99,
        "gae_lambda": 0.93,
        "ent_coef": 0.002,
        "log_std_init": -0.7,
        "validate_every": 2_500_000,
    },
    "reward": {"wall_hit": -6.0},
}


def wasted_metres(state: Any) -> Any:
    """Those ridden on a rail in this step that brought the finish no nearer."""
    before = state.previous
    ridden = state.speed * (state.time - before.time)
    wasted = np.maximum(_FAIR_SHARE * ridden - (state.progress - before.progress), 0.0)
    return np.where((state.rail >= 0) & (before.rail >= 0), wasted, 0.0)


def make(folder: Path, settings: Layer = SETTINGS) -> None:
    """A stopped run goes on if it is given the same folder again."""
    task = railgrind.get_task(_GRIND_RACE)
    detour = railgrind.Reward("detour", wasted_metres, weight=-0.3, mirror=1)
    railgrind.register(_NO_DETOURS, replace(task, rewards=(*task.rewards, detour)))
    variant = resolve(settings, {"train": {"env": _NO_DETOURS}})
    with training_progress(variant.train.steps) as show:
        train(variant, folder, on_progress=show, spare_core=True)

    # The variant observes what GrindRace does, so its policy needs only GrindRace's label.
    policy = onnx.load(Run(folder).policy)
    facts = {fact.key: fact.value for fact in policy.metadata_props}
    label = {"env_id": _GRIND_RACE, "settings": resolve(settings).as_toml()}
    onnx.helper.set_model_props(policy, facts | label)
    onnx.save(policy, folder / "GrindRace-v0.onnx")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
