"""The shipped Cornering policy: `python recipes/cornering.py Cornering-v0.onnx`

PPO has to find each rare wall hit by chance, among its own noise. This follows the gradient of
the lap time and the clearance themselves, back through the steps and the policy's own reactions.
"""

import sys
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import update_learning_rate

import railgrind
from railgrind.agents.training.soap import Soap
from railgrind.agents.training.symmetry import Mirror, Symmetry, in_place
from railgrind.common.progress import track
from railgrind.common.schema import Floats
from railgrind.recipes.twins import STATES, Twins, TwinStep

_CORNERING = "railgrind/Cornering-v0"
_LAYERS = [144] * 4
_FRESH = 12  # steps of each env between updates
_HINDSIGHT = 36  # later steps by which an action is judged; a full stop takes 33
# Slopes are capped, so that no crash has all the say.
_MOST_BY_STATE = np.array([10.0, 30.0, 3.0])  # s for each m, rad and m/s
_MOST_BY_ACTION = 2.0  # s
_SATURATION = 3e-4  # s for each squared unit by which an action passes its bounds


class Costs(NamedTuple):
    haste: float  # what a second counts for
    wall_slope: float  # s for each metre of clearance given up, in passing a wall with none
    wall_range: float  # m over which that slope falls by a factor of e


class Phase(NamedTuple):
    updates: int
    envs: int
    rate: float  # at its highest
    noise: float  # on each action at the start, to meet more states
    usual: Costs  # on Cornering's own circuits
    rough: Costs


STAGES = (
    Phase(1000, 128, 2e-3, 0.03, Costs(1.0, 2.0, 0.03), Costs(0.3, 2.0, 0.03)),
    Phase(12000, 128, 1.2e-3, 0.02, Costs(1.0, 6.0, 0.016), Costs(0.2, 6.0, 0.026)),
)


class Demonstrations(NamedTuple):
    observations: Floats
    state_slopes: Floats  # [env, state, nudge]; zero at the end of an episode
    time_slopes: Floats  # [env, nudge], in seconds
    wall_slopes: Floats  # [env, tick, nudge], in seconds
    clearances: Floats  # [env, tick], in m


def make(path: Path, stages: Sequence[Phase] = STAGES) -> None:
    model, actor = new_model()
    for number, stage in enumerate(stages):
        learn(actor, model.policy.optimizer, stage, np.random.default_rng(number))
    model.num_timesteps = sum(stage.updates * stage.envs * _FRESH for stage in stages)
    railgrind.export_policy(model, _CORNERING, path)


def new_model() -> tuple[PPO, torch.nn.Sequential]:
    """Only the actor is trained. It is part of a PPO so that `export_policy` takes it."""
    torch.set_num_threads(1)
    network = {"net_arch": _LAYERS, "activation_fn": torch.nn.SiLU, "optimizer_class": Soap}
    with closing(railgrind.make_sb3_vec_env(_CORNERING, 1)) as env:
        model = PPO("MlpPolicy", env, policy_kwargs=network, seed=0, device="cpu")
    actor = torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    mirror = Mirror(*map(torch.tensor, railgrind.get_task(_CORNERING).mirror_map()))
    symmetry = Symmetry()
    symmetry.tie(_linear_layers(actor), mirror, in_place((-1.0, 1.0, 1.0)))
    model.policy.optimizer.register_step_pre_hook(lambda *_: symmetry.even_gradients())
    model.policy.optimizer.register_step_post_hook(lambda *_: symmetry.even_weights())
    return model, actor


def learn(
    actor: torch.nn.Sequential,
    optimiser: torch.optim.Optimizer,
    stage: Phase,
    rng: np.random.Generator,
) -> None:
    layers, memories = _linear_layers(actor), deque[Demonstrations](maxlen=_FRESH + _HINDSIGHT)
    with closing(Twins(stage.envs, rng)) as twins:
        for update in track(range(stage.updates), stage.updates, "learning"):
            left = 1 - update / stage.updates
            memories += (_drive(actor, twins, stage, left, rng) for _ in range(_FRESH))
            _take_gradient(actor, list(memories))
            update_learning_rate(optimiser, stage.rate * min(update / 50, 1.0, 1.25 * left))
            optimiser.step()
    with torch.no_grad():  # it never jumps
        layers[-1].weight[2], layers[-1].bias[2] = 0.0, -1.0


def _linear_layers(actor: torch.nn.Sequential) -> list[torch.nn.Linear]:
    return [part for part in actor if isinstance(part, torch.nn.Linear)]


@torch.no_grad()
def _drive(
    actor: torch.nn.Module, twins: Twins, stage: Phase, left: float, rng: np.random.Generator
) -> Demonstrations:
    seen, costs = twins.observe(), np.where(twins.is_rough[:, None], stage.rough, stage.usual)
    actions = actor(torch.from_numpy(seen)).numpy()
    step = twins.step(actions + left * stage.noise * rng.standard_normal(actions.shape[1:]))
    state_slopes = step.state_slopes * ~step.over[:, None, None]
    time_slopes, wall_slopes = costs[:, :1] * step.time_slopes, _wall_slopes(step, *costs.T[1:])
    return Demonstrations(seen[0], state_slopes, time_slopes, wall_slopes, step.clearances[:, 0])


def _wall_slopes(step: TwinStep, slope: Floats, reach: Floats) -> Floats:
    """Of a cost that rises steeply toward a wall, and evenly inside it."""
    gaps = step.clearances.transpose(0, 2, 1) / reach[:, None, None]
    costs = (slope * reach)[:, None, None] * (np.exp(-gaps.clip(min=0)) - gaps.clip(max=0))
    return np.asarray((costs[..., 1:] - costs[..., :1]) / step.nudges[:, None])


def _closest_ticks(memories: list[Demonstrations]) -> list[Floats]:
    """A wall is paid for once, where it is nearest, so a sharp apex costs what a graze does."""
    gaps = np.hstack([memory.clearances for memory in memories])
    padded = np.pad(gaps, ((0, 0), (1, 1)), constant_values=-np.inf)
    return np.hsplit((gaps <= padded[:, :-2]) & (gaps < padded[:, 2:]), len(memories))


def _take_gradient(actor: torch.nn.Module, memories: list[Demonstrations]) -> None:
    """Go back from the latest step, and charge the oldest actions with all that followed them."""
    by_state, by_action = np.zeros((len(memories[0].observations), STATES)), []
    for memory, closest in reversed(list(zip(memories, _closest_ticks(memories), strict=True))):
        slopes = memory.time_slopes + np.einsum("et,etn->en", closest, memory.wall_slopes)
        slopes += np.einsum("es,esn->en", by_state, memory.state_slopes)
        slopes /= np.maximum(np.abs(slopes[:, :STATES] / _MOST_BY_STATE).max(axis=1), 1.0)[:, None]
        by_state = slopes[:, :STATES]
        by_action.append(slopes[:, STATES:].clip(-_MOST_BY_ACTION, _MOST_BY_ACTION))
    seen = np.stack([memory.observations for memory in memories[:_FRESH]])
    actions = actor(torch.from_numpy(seen))[..., :2]
    charges = torch.from_numpy(np.array(by_action[::-1][:_FRESH], np.float32))
    loss = actions * charges + _SATURATION * (actions.abs() - 1.0).relu() ** 2
    actor.zero_grad()
    loss.mean().backward()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
