"""The shipped Race policy: `python recipes/race.py FILE.onnx`

It begins as the shipped GrindRace policy, blind to its rivals, and goes on by self-play. A saved
policy has no critic, so one is learned first while the actor is held still.

Race's own reward hardly moves a driver that is already this good: places change too seldom, and
progress says more of the road than of the driving. So it is paid for the time that it gains on its
rivals, who have just driven the same road or are about to.
"""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import torch

import railgrind
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.sb3_adapter import Sb3VecEnv
from railgrind.agents.training.history import rollout_figures
from railgrind.agents.training.learner import Learner
from railgrind.cli.progress import training_progress
from railgrind.common.schema import Floats
from railgrind.courses.grid import STAGGER
from railgrind.envs.inference.runner import policy_file
from railgrind.recipes.grind_race import save_as

_RACE, _SOLO, _VARIANT = "railgrind/Race-v0", "railgrind/GrindRace-v0", "recipes/Gaps-v0"
_CRITICS_SHARE = 0.05  # of the steps
_RIVALS_SPREAD = 0.3  # about that of the elements that the solo policy lacks
_SETTLED = 1e12  # observations behind the normalisation, so that new ones do not move it
_RACERS, _SLOT = 4, STAGGER * 0.5  # m between slots
_STEP, _REMEMBERED = 1 / 15, 45  # s, and steps; no gap counts as longer than these
_ARRIVAL = 10.0  # m/s at which the racers are taken to have come to the grid
_CLOSE, _LEADING = 0.2, 0.5  # s within which the lead is in doubt, and what half of it is worth

SETTINGS: Layer = {
    "train": {"env": _RACE, "steps": 4_000_000},
    "ppo": {
        "net_arch": (128, 128, 128),
        "learning_rate": 5e-4,
        "log_std_init": -1.8,
        "n_steps": 64,
        "batch_size": 2048,
        "gamma": 0.98,
        "gae_lambda": 0.9,
    },
    "self_play": {"pool": 2, "every": 1_000_000},
    "reward": {
        **{"progress": 0.02, "bend_progress": 0.02, "finish": 0.0, "jump": 0.0},
        **{"wall_hit": -1.0, "wall_contact": -1.0, "place": 0.5, "contact": 0.0},
    },
}


class GapGained:
    """A reward term: the seconds that each race's first racer gains on the others, and the lead."""

    def __init__(self, races: int) -> None:
        self._setbacks = np.zeros((races, _RACERS))
        self._trails = np.zeros((races, _RACERS, _REMEMBERED))  # m past the line, latest last

    def __call__(self, state: Any) -> Floats:
        is_new = state.previous.time[::_RACERS] == 0
        self._setbacks[is_new] = _SLOT * (state.previous.place.reshape(-1, _RACERS)[is_new] - 1)
        approach = _ARRIVAL * _STEP * np.arange(1 - _REMEMBERED, 1)
        self._trails[is_new] = approach - self._setbacks[is_new, :, None]
        # One that has finished is taken to run on, or the gap to it would close at the line.
        out_for = np.repeat(state.previous.time[::_RACERS] + _STEP, _RACERS) - state.time
        now = (state.progress + state.speed * out_for).reshape(-1, _RACERS) - self._setbacks
        before = self._standing()
        furthest = np.maximum(now, self._trails[..., -1])
        self._trails = np.dstack([self._trails[..., 1:], furthest])
        return np.repeat(self._standing() - before, _RACERS)

    def _standing(self) -> Floats:
        own, rivals = self._trails[:, :1], self._trails[:, 1:]
        gaps = _since_passing(own, rivals[..., -1:]) - _since_passing(rivals, own[..., -1:])
        return np.asarray(gaps.mean(axis=1) + _LEADING * np.tanh(gaps.min(axis=1) / _CLOSE))


def _since_passing(trails: Floats, places: Floats) -> Floats:
    """In seconds; 0 for a place that is still ahead."""
    shares = (trails[..., 1:] - places) / np.maximum(np.diff(trails), 1e-9)
    return np.asarray(_STEP * shares.clip(0.0, 1.0).sum(axis=-1))


def make(path: Path, layer: Layer = SETTINGS) -> None:
    task, labelled = railgrind.get_task(_RACE), resolve(layer)
    count, total = labelled.ppo.n_envs, labelled.train.steps
    gap = railgrind.Reward("gap", GapGained(count), weight=3.0, mirror=1)
    railgrind.register(_VARIANT, replace(task, rewards=(*task.rewards, gap)))
    settings = resolve(layer, {"train": {"env": _VARIANT}})
    env = railgrind.make_sb3_vec_env(_VARIANT, count, opponent=_SOLO, **settings.env_keywords)
    with (
        closing(env),
        closing(Learner(settings, cast(Sb3VecEnv, env))) as learner,
        training_progress(total) as show,
    ):
        actor = _graft_solo_policy(learner.model)
        while not learner.finished:
            for parameter in actor:
                parameter.requires_grad_(learner.steps > _CRITICS_SHARE * total)
            infos, _ = learner.learn_round()
            show({"steps": learner.steps, **rollout_figures(infos)})
            save_as(learner.export(), labelled, path)


def _graft_solo_policy(model: Any) -> list[torch.Tensor]:
    """Give the actor its weights, and none for the rivals. Returns the actor's parameters."""
    constants = onnx.load(policy_file(_SOLO)).graph.initializer
    mean, spread, _, _, *weights, _, _ = map(onnx.numpy_helper.to_array, constants)  # and clips
    statistics = model.get_vec_normalize_env().obs_rms
    added = len(statistics.mean) - len(mean)
    statistics.mean = np.append(mean, np.zeros(added))
    statistics.var = np.append(spread, np.full(added, _RIVALS_SPREAD)) ** 2
    statistics.count = _SETTLED
    weights[0] = np.pad(weights[0], ((0, 0), (0, added)))
    policy = model.policy
    actor = [*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters()]
    for parameter, values in zip(actor, weights, strict=True):
        parameter.data.copy_(torch.tensor(values))
    return [*actor, policy.log_std]


if __name__ == "__main__":
    make(Path(sys.argv[1]))
