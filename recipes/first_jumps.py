"""Showing a GrindRace agent how to reach a high rail, which it would hardly find by chance."""

from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO

from railgrind.common.progress import track
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, DISTANCE_UNIT, SPEED_UNIT, Observations
from railgrind.envs.terms.rails import RAIL_SIGHT

_ENVS, _BATCH = 128, 512
_LOW, _HIGH = 0.3, 1.0  # m at a rail's entry: one to run onto, and the least that needs a jump
_RISE_TIME = 0.5  # s to the top of a jump


def teach_jumps(model: PPO, steps: int) -> None:
    """Fit the actor to itself, but steering for high rails as for low ones, and jumping there."""
    network: Any = model.policy
    actor = torch.nn.Sequential(network.mlp_extractor.policy_net, network.action_net)
    seen, wanted, is_high = _lessons(model, actor, steps)
    optimiser, rng = torch.optim.Adam(actor.parameters()), np.random.default_rng(0)
    kinds = [rows for rows in (np.arange(len(seen)), is_high.nonzero()[0]) if len(rows)]
    for step in track(range(steps), steps, "imitating"):
        rows = np.concatenate([rng.choice(each, _BATCH) for each in kinds])
        optimiser.param_groups[0]["lr"] = 1e-3 * min(step / 50, 1 - step / steps)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(actor(seen[rows]), wanted[rows]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    network.log_std.data[2] = -1.0


@torch.no_grad()
def _lessons(model: PPO, actor: torch.nn.Module, steps: int) -> tuple[Any, Any, Any]:
    """Normalised observations, the actions wanted for them, and which have a high rail in sight."""
    normaliser: Any = model.get_vec_normalize_env()
    lessons, rng = [], np.random.default_rng(0)
    with closing(gym.make_vec("railgrind/GrindRace-v0", _ENVS)) as envs:
        observations: Observations = envs.reset(seed=0)[0]
        names = envs.unwrapped.observation_names  # type: ignore[attr-defined]
        for _ in track(range(steps), steps, "showing"):
            seen, lowered = dict(zip(names, observations.T, strict=True)), observations.copy()
            is_high = seen["rail_height"] * CLEARANCE_UNIT > _HIGH
            lowered[is_high, names.index("rail_height")] = _LOW / CLEARANCE_UNIT
            wanted = actor(torch.from_numpy(normaliser.normalize_obs(lowered))).numpy()
            wanted[:, 2] = np.where(is_high & _is_time_to_jump(seen), 1.0, -1.5)
            lessons.append((normaliser.normalize_obs(observations), wanted, is_high))
            observations = envs.step(wanted + rng.normal(0.0, 0.2, wanted.shape))[0]
    inputs, actions, highs = map(np.concatenate, zip(*lessons, strict=True))
    return torch.from_numpy(inputs), torch.from_numpy(actions), highs


def _is_time_to_jump(seen: dict[str, Any]) -> Any:
    distance = RAIL_SIGHT - seen["rail_nearness"] * DISTANCE_UNIT
    is_lined_up = np.abs(seen["rail_offset"] * CLEARANCE_UNIT) < 1.0
    return is_lined_up & (distance < _RISE_TIME * seen["speed"] * SPEED_UNIT - 1.0)
