"""The shipped RailMaze policy: `python recipes/rail_maze.py RailMaze-v0.onnx`

Random actions seldom find the moment for a jump, or hold a low speed for long. So the network
first imitates the scripted driver, kept to the shortest branches, and PPO goes on from there.
"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.utils import update_learning_rate
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

import railgrind
from railgrind.agents.maze_driver import Seen, of_branches, spare_reach
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.sb3_adapter import Sb3VecEnv
from railgrind.agents.training.learner import Learner
from railgrind.common.progress import track
from railgrind.common.schema import Floats
from railgrind.envs.terms.blocks import DISTANCE_UNIT, SPEED_UNIT
from railgrind.envs.terms.maze import JOURNEY_UNIT, SHOWN_BRANCHES

_RAIL_MAZE = "railgrind/RailMaze-v0"
_NAMES = [term.name for term in railgrind.get_task(_RAIL_MAZE).observations]
_BEYOND = ("next_run_up", "next_slope", "next_gap", "next_rise", "length", "gain", "leaps")
_LESSON_RATE, _LESSON_BATCH = 3e-3, 896
_JUMP_SHARPNESS = 4.0  # logits for each unit of the action
_LOYALTY = 25.0  # m of detour that the teacher accepts, once it is heading for a branch
_CRITIC_FIRST = 0.15  # of PPO's steps, in which the actor waits for the critic

LESSONS = 7000  # steps of each env
SETTINGS: Layer = {
    "train": {"env": _RAIL_MAZE, "steps": 2_000_000},
    "ppo": {
        "net_arch": (160, 160, 160),
        "n_envs": 128,
        "n_steps": 64,
        "batch_size": 2048,
        "n_epochs": 2,
        "learning_rate": 2e-4,
        "gamma": 0.99,
        "gae_lambda": 0.93,
        "ent_coef": 0.0,
        "log_std_init": -1.9,
    },
    "reward": {"fail": -20.0, "time": -1.0, "jump": -0.05},
}


class Teacher:
    """The scripted driver, to whom all but the shortest open branch look like dead ends."""

    def __init__(self) -> None:
        self._driver, self._config = railgrind.scripted_policy(_RAIL_MAZE), railgrind.Config()

    def __call__(self, observations: Floats) -> Any:
        seen = dict(zip(_NAMES, observations.T, strict=True))
        detours = (of_branches(seen, "length") - of_branches(seen, "gain")) * JOURNEY_UNIT
        detours[0] -= _LOYALTY * ((seen["grinding"] == 0) & (abs(seen["branch_0_bearing"]) < 0.1))
        best = (detours - 1e3 * np.minimum(spare_reach(seen, self._config), 0.0)).argmin(axis=0)
        narrowed = observations.copy()
        narrowed[:, _columns("next_gap")[:, 0]] = 1e3 * (1 - np.eye(SHOWN_BRANCHES)[best])
        return _cut_corners(seen, best, self._driver(narrowed))


def _cut_corners(seen: Seen, best: Any, actions: Any) -> Any:
    """The driver stops before it turns on a platform. With room, this does both at once."""
    gap, forward = (best.choose(of_branches(seen, n, DISTANCE_UNIT)) for n in ("gap", "forward"))
    bearing, angle = (best.choose(of_branches(seen, n, np.pi)) for n in ("bearing", "angle"))
    speed, edge = seen["speed"] * SPEED_UNIT, seen["edge_ahead"] * DISTANCE_UNIT
    has_room = (seen["supported"] > 0) & (speed > 5.5) & (abs(angle - bearing) < 1.1)
    has_room &= (abs(bearing) < 0.2) | (edge > 0.3 * speed) & (abs(bearing) < 1.2)
    throttle = np.clip(2.0 - 8.0 * abs(bearing), np.where(speed > 7.0, -1.0, 1.0), 1.0)
    jumps = (gap > 1.0) & (abs(bearing) < 0.2) & ((forward < speed) | (edge < 0.1 * speed))
    quick = np.column_stack([np.clip(8.0 * bearing, -1.0, 1.0), throttle, 2.0 * jumps - 1.0])
    return np.where(has_room[:, None], quick, actions).astype(np.float32)


def _columns(*names: str) -> Any:
    """Of those elements in an observation, with a row for each branch."""
    rows = ([_NAMES.index(f"branch_{k}_{name}") for name in names] for k in range(SHOWN_BRANCHES))
    return np.array(list(rows))


def make(path: Path, settings: Layer = SETTINGS, lessons: int = LESSONS) -> None:
    run = resolve(settings)
    env = railgrind.make_sb3_vec_env(_RAIL_MAZE, run.ppo.n_envs, **run.env_keywords)
    assert isinstance(env, Sb3VecEnv)
    with closing(env), closing(Learner(run, env)) as learner:
        imitate(learner.model, lessons)
        reinforce(learner, run.train.steps // (run.ppo.n_envs * run.ppo.n_steps))
        path.write_bytes(learner.export())


def imitate(model: Any, lessons: int) -> None:
    """DAgger: the pupil drives more and more, and the teacher says what it would have done."""
    normaliser, rng = model.get_vec_normalize_env(), np.random.default_rng(0)
    actor, teacher, count = _actor(model), Teacher(), model.n_envs
    memory = Memory(lessons * count)
    with closing(gym.make_vec(_RAIL_MAZE, count)) as envs:
        seen = envs.reset(seed=2**34)[0]
        for lesson in track(range(lessons), lessons, "imitating"):
            done = lesson / lessons
            memory.add(seen)
            if done < 0.15:
                normaliser.obs_rms.update(seen.astype(np.float64))
            asked = np.concatenate([seen, memory.sample(rng)])
            answers = teacher(asked)
            actions = actor(torch.from_numpy(normaliser.normalize_obs(asked)))
            model.policy.zero_grad()
            torch.autograd.backward(_mistakes(actions, torch.from_numpy(answers)).mean())
            update_learning_rate(model.policy.optimizer, _LESSON_RATE * min(20 * done, 1 - done))
            model.policy.optimizer.step()

            is_pupils = np.arange(count)[:, None] < count * (2.5 * done - 0.25)
            driven = np.where(is_pupils, actions[:count].detach().numpy(), answers[:count])
            seen = envs.step(driven + rng.normal(0.0, (0.15, 0.15, 0.0), driven.shape))[0]


class Memory:
    """What has been seen. Choices are rare, so it makes up more of them."""

    def __init__(self, size: int) -> None:
        self._all, self._at_forks = np.empty((2, size, len(_NAMES)), np.float32)
        self._count = self._forks = 0
        self._beyond = _columns(*_BEYOND)

    def add(self, seen: Floats) -> None:
        at_forks = seen[(_count(seen) > 1) & (seen[:, _NAMES.index("branch_0_along")] < 1.0)]
        self._all[self._count : self._count + len(seen)] = seen
        self._at_forks[self._forks : self._forks + len(at_forks)] = at_forks
        self._count, self._forks = self._count + len(seen), self._forks + len(at_forks)

    def sample(self, rng: np.random.Generator) -> Any:
        """Half are at a fork, whose branches lead to what those of another fork did."""
        usual = self._all[rng.integers(self._count, size=_LESSON_BATCH // 2)]
        if not self._forks:
            return usual
        forks, others = self._at_forks[rng.integers(self._forks, size=(2, _LESSON_BATCH // 2))]
        for count in range(2, SHOWN_BRANCHES + 1):
            rows, donors = (np.flatnonzero(_count(each) == count) for each in (forks, others))
            if len(donors):
                orders = rng.permuted(np.tile(np.arange(count), (len(rows), 1)), axis=1)
                given = others[rng.choice(donors, len(rows))[:, None, None], self._beyond[orders]]
                forks[rows[:, None, None], self._beyond[:count]] = given
        return np.concatenate([usual, forks])


def _count(seen: Floats) -> Any:
    return np.rint(seen[:, _NAMES.index("branches")] * SHOWN_BRANCHES)


def _mistakes(actions: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    steering = smooth_l1_loss(actions[:, :2], answers[:, :2], reduction="none", beta=0.2)
    jumps = (answers[:, 2] > 0).float()
    logits = _JUMP_SHARPNESS * actions[:, 2]
    # Smoothed labels keep the action near its threshold, where PPO's noise can still try the other.
    jumping = binary_cross_entropy_with_logits(logits, 0.001 + 0.998 * jumps, reduction="none")
    return steering.sum(dim=1) + 4 * jumping


def reinforce(learner: Learner, rounds: int) -> None:
    model: Any = learner.model
    actor = _actor(model)
    # The actor relies on the statistics that it learned by, so no rollout may move them.
    model.get_vec_normalize_env().obs_rms.count = 1e15
    for done in track(range(rounds), rounds, "reinforcing"):
        actor.requires_grad_(done >= _CRITIC_FIRST * rounds)
        learner.learn_round()


def _actor(model: Any) -> torch.nn.Sequential:
    return torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
