"""The shipped RailMaze policy: `python recipes/rail_maze.py RailMaze-v0.onnx`

Random actions seldom find the moment for a jump, or hold a low speed for long. So the network
imitates the scripted driver, kept to the shortest branches. PPO from there gained nothing.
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
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.sb3_adapter import Sb3VecEnv
from railgrind.agents.scripted.maze_driver import Seen, of_branches, spare_reach
from railgrind.agents.training.learner import Learner
from railgrind.common.progress import track
from railgrind.common.schema import Floats
from railgrind.envs.terms.blocks import DISTANCE_UNIT, SPEED_UNIT
from railgrind.envs.terms.maze import JOURNEY_UNIT, SHOWN_BRANCHES

_RAIL_MAZE = "railgrind/RailMaze-v0"
_NAMES = [term.name for term in railgrind.get_task(_RAIL_MAZE).observations]
_BEYOND = ("next_run_up", "next_slope", "next_gap", "next_rise", "length", "gain", "leaps")
_LESSON_RATE, _LESSON_BATCH, _AT_FORKS = 3e-3, 896, 256
_PLAIN = 16.0  # m of rail ahead, beyond which there is nothing to do but sprint
_JUMP_SHARPNESS = 4.0  # logits for each unit of the action
_LOYALTY = 25.0  # m of detour that the teacher accepts, once it is heading for a branch
_HALF_STEP = 0.036  # s
_STOP = 150.0  # m of detour that it prefers to a stop on a platform, which a pupil may botch
_LONG_JUMP = 12.7  # m; a wider gap after a platform needs the driver's own run-up

LESSONS = 20_000  # steps of each env
SETTINGS: Layer = {
    "train": {"env": _RAIL_MAZE},
    "ppo": {"net_arch": (160, 160, 160), "bounds_coef": 0.0},
}


class Teacher:
    """The scripted driver, to whom all but the shortest open branch look like dead ends.

    A pupil is less exact, so it is shown longer run-ups and jumps from mid-window.
    """

    def __init__(self) -> None:
        self._config = railgrind.Config.model_validate({"gait": {"acceleration": 6.2}})
        self._driver = railgrind.scripted_policy(_RAIL_MAZE, self._config)

    def __call__(self, observations: Floats) -> Any:
        seen = dict(zip(_NAMES, observations.T, strict=True))
        detours = (of_branches(seen, "length") - of_branches(seen, "gain")) * JOURNEY_UNIT
        in_stride = _in_stride(seen)
        detours += _STOP * ~in_stride * seen["supported"]
        is_heading = (seen["grinding"] == 0) & (abs(seen["branch_0_bearing"]) < 0.1)
        has_leapt = seen["on_platform"] > seen["supported"]
        detours[0] -= _LOYALTY * (is_heading + 100.0 * has_leapt)
        best = (detours - 1e3 * np.minimum(spare_reach(seen, self._config), 0.0)).argmin(axis=0)
        narrowed = observations.copy()
        narrowed[:, _columns("next_gap")[:, 0]] = 1e3 * (1 - np.eye(SHOWN_BRANCHES)[best])
        half_stride = _HALF_STEP * seen["speed"] * SPEED_UNIT * seen["grinding"] / DISTANCE_UNIT
        narrowed[:, _columns("along")[:, 0]] -= (half_stride * (1 - seen["on_ring"]))[:, None]
        return _hurry(seen, best, best.choose(in_stride), self._driver(narrowed))


def _in_stride(seen: Seen) -> Any:
    """For each branch of a platform, whether a runner can still curve round to it."""
    gap, forward = (of_branches(seen, name, DISTANCE_UNIT) for name in ("gap", "forward"))
    bearing, angle = (abs(of_branches(seen, name, np.pi)) for name in ("bearing", "angle"))
    is_beside = (gap > 10.0) & (bearing < 1.05) & (forward > 11.0) & (forward < 22.0)
    is_ahead = (bearing < 0.3) & ((gap > 10.0) | (angle < 0.4))
    is_running = (seen["supported"] > 0) & (seen["speed"] * SPEED_UNIT > 8.5)
    return is_running & (gap < _LONG_JUMP) & (is_beside | is_ahead)


def _hurry(seen: Seen, best: Any, is_in_stride: Any, actions: Any) -> Any:
    """Slow down later on a rail than the driver does, and curve off a platform without a stop."""
    along, gap, forward = (
        best.choose(of_branches(seen, name, DISTANCE_UNIT)) for name in ("along", "gap", "forward")
    )
    bearing = best.choose(of_branches(seen, "bearing", np.pi))
    speed, edge = seen["speed"] * SPEED_UNIT, seen["edge_ahead"] * DISTANCE_UNIT
    actions[(seen["grinding"] > 0) & (along > 9.0), 1] = 1.0
    actions[(speed < 1.5) & (edge > 2.0), 1] += 0.15  # a pupil that stops may never start again
    jumps = (gap > 1.0) & ((forward < speed) & (abs(bearing) < 0.2) | (edge < 0.09 * speed))
    throttle = np.interp(abs(bearing), (0.2, 0.55), (1.0, 0.3))
    quick = np.column_stack([np.clip(8.0 * bearing, -1.0, 1.0), throttle, 2.0 * jumps - 1])
    return np.where(is_in_stride[:, None], quick, actions).astype(np.float32)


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
            memory.add(seen, rng)
            if done < 0.15:
                normaliser.obs_rms.update(seen.astype(np.float64))
            asked = np.concatenate([seen, memory.sample(rng)])
            answers = teacher(asked)
            actions = actor(torch.from_numpy(normaliser.normalize_obs(asked)))
            is_slowing = (asked[:, _NAMES.index("grinding")] > 0) & (answers[:, 1] < 0.5)
            weights = torch.from_numpy(1.0 + 3.0 * is_slowing).float()  # it is rare, and decisive
            model.policy.zero_grad()
            torch.autograd.backward(
                (weights * _mistakes(actions, torch.from_numpy(answers))).mean()
            )
            update_learning_rate(model.policy.optimizer, _LESSON_RATE * min(20 * done, 1 - done))
            model.policy.optimizer.step()

            is_pupils = np.arange(count)[:, None] < count * (2.5 * done - 0.25)
            driven = np.where(is_pupils, actions[:count].detach().numpy(), answers[:count])
            seen = envs.step(driven + rng.normal(0.0, (0.15, 0.15, 0.0), driven.shape))[0]


class Memory:
    """What has been seen, but for most plain riding. Choices are rare, so it makes up more."""

    def __init__(self, size: int) -> None:
        self._all, self._at_forks = np.empty((2, size, len(_NAMES)), np.float32)
        self._count = self._forks = 0
        self._beyond = _columns(*_BEYOND)

    def add(self, seen: Floats, rng: np.random.Generator) -> None:
        named = dict(zip(_NAMES, seen.T, strict=True))
        ahead = np.minimum(named["branch_0_along"], named["to_rail_exit"]) * DISTANCE_UNIT
        is_plain = (named["grinding"] > 0) & (ahead > _PLAIN)
        seen = seen[~is_plain | (rng.random(len(seen)) < 0.08)]
        at_forks = seen[(_count(seen) > 1) & (seen[:, _NAMES.index("branch_0_along")] < 1.0)]
        self._all[self._count : self._count + len(seen)] = seen
        self._at_forks[self._forks : self._forks + len(at_forks)] = at_forks
        self._count, self._forks = self._count + len(seen), self._forks + len(at_forks)

    def sample(self, rng: np.random.Generator) -> Any:
        """Some are at a fork, whose branches lead to what those of another fork did."""
        usual = self._all[rng.integers(self._count, size=_LESSON_BATCH - _AT_FORKS)]
        if not self._forks:
            return usual
        forks, others = self._at_forks[rng.integers(self._forks, size=(2, _AT_FORKS))]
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


def _actor(model: Any) -> torch.nn.Sequential:
    return torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
