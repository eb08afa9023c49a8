"""Every learning default, by algorithm, with the changes that some controls call for.

A task carries its own changes. Where Stable-Baselines3 has a name for a setting, that name is used.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from railgrind.common.schema import Model, NonNegative, Positive

Count = Annotated[int, Field(ge=1, le=10**12, strict=True)]
_Size = Annotated[int, Field(ge=1, le=65_536, strict=True)]
_Batch = Annotated[int, Field(ge=2, le=2**24, strict=True)]
_Share = Annotated[float, Field(ge=0, le=1)]
_ChoiceCount = Annotated[int, Field(ge=2, le=64, strict=True)] | Literal[0]
_Activation = Literal["tanh", "relu", "silu"]


class Learning(Model):
    """What all algorithms share."""

    n_envs: _Size = 16
    learning_rate: Positive = 1e-3
    final_learning_rate: NonNegative = 0.0  # reached linearly at the end of the run
    gamma: _Share = 0.99
    net_arch: tuple[_Size, ...] = (128, 128)
    activation: _Activation = "relu"
    normalize_observations: bool = True
    normalize_rewards: bool = False
    validate_every: Count = 100_000  # steps


class Ppo(Learning):
    n_envs: _Size = 128
    learning_rate: Positive = 2e-3
    gamma: _Share = 0.985
    n_steps: _Size = 32
    batch_size: _Batch = 1024
    n_epochs: _Size = 2
    gae_lambda: _Share = 0.92
    clip_range: Positive = 0.2
    ent_coef: float = 0.0
    vf_coef: NonNegative = 0.5
    actor_vf_coef: NonNegative = 0.0  # of the loss on values told from the actor's hidden layers
    bounds_coef: NonNegative = 0.0  # of the loss on mean actions beyond ±0.5
    # For each element of a continuous action, the choices that it is explored as; 0 for noise.
    choices: tuple[_ChoiceCount, ...] = ()
    choice_coef: NonNegative = 0.0  # of the loss on choices that have become rare
    # For each element, how much of its noise lasts to the next step. It falls to 0 over the run.
    noise_memory: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = ()
    mixed_precision: bool = False  # hidden layers learn in bfloat16, if the CPU has that
    critic_warmup: Annotated[int, Field(ge=0, strict=True)] = 0  # steps before the actor learns
    max_grad_norm: Positive = 0.5
    target_kl: Positive | None = None
    optimizer: Literal["soap", "adam"] = "soap"
    log_std_init: Annotated[float, Field(ge=-20, le=5)] = -0.7
    action_bias: tuple[float, ...] = ()  # the mean action of a new agent; empty means zeros
    symmetric: bool = False  # mirrored observations give mirrored actions
    activation: _Activation = "silu"
    normalize_rewards: bool = True
    validate_every: Count = 1_000_000


class OffPolicy(Learning):
    final_learning_rate: NonNegative = 1e-4
    buffer_size: Count = 300_000
    learning_starts: Annotated[int, Field(ge=0)] = 10_000  # steps
    batch_size: _Batch = 256
    gradient_steps: _Size = 1  # after each step of all the envs
    n_steps: _Size = 3  # of reward in each return


class Sac(OffPolicy):
    gradient_steps: _Size = 2
    tau: _Share = 0.01
    ent_coef: NonNegative = 0.1  # where it starts, if it is learned
    learn_ent_coef: bool = True
    action_bias: tuple[float, ...] = ()
    validate_every: Count = 50_000


class Dqn(OffPolicy):
    target_update_interval: Count = 4_000  # steps
    max_grad_norm: Positive = 10.0
    exploration_fraction: Annotated[float, Field(gt=0, le=1)] = 0.2  # of the run
    exploration_initial_eps: _Share = 1.0
    exploration_final_eps: _Share = 0.03


class SelfPlay(Model):
    """In a race, the rivals are drawn from a pool of the agent's earlier selves."""

    pool: Annotated[int, Field(ge=2, le=64, strict=True)] = 6  # the first self, and the latest
    every: Count = 100_000  # steps from one self to the next


# The tables below are laid over the defaults above, and have the layout of a settings file.
Layer = dict[str, Any]

BY_ALGORITHM: dict[str, Layer] = {
    "ppo": {"train": {"steps": 2_500_000}},
    "sac": {"train": {"steps": 400_000}},
    "dqn": {"train": {"steps": 1_000_000, "controls": "discrete"}},
}

# What `railgrind train` does when it is given no task, controls, sensor or levels is tuned to be
# short. Dearer walls and time teach in fewer steps what the usual settings learn late in a run.
FIRST_RUN: Layer = {
    "train": {"steps": 1_500_000},
    "ppo": {"net_arch": (96, 96), "learning_rate": 4e-3},
    "reward": {"wall_hit": -3.5, "wall_contact": -8.0, "time": -0.6, "jump": 0.0},
}

# A saved policy has no critic. It is also good already, and rough steps would undo that.
HEAD_START: Layer = {"ppo": {"learning_rate": 5e-4, "log_std_init": -1.8}}
CRITIC_WARMUP = 150_000  # steps, or a fifth of a shorter run
# One that can drive already has only to learn to win, and a place is worth a brush with a wall.
HEAD_START_IN_A_RACE: Layer = {
    "ppo": {
        "n_steps": 64,
        "batch_size": 2048,
        "gamma": 0.98,
        "gae_lambda": 0.9,
        "mixed_precision": True,
    },
    "self_play": {"pool": 2, "every": 1_000_000},
    "reward": {"place": 2.0, "wall_hit": -0.5, "wall_contact": -1.0, "contact": 0.0, "jump": 0.0},
}

# A new agent that rolls forward and rarely jumps meets its task sooner than one that hops.
BY_CONTROLS: dict[str, Layer] = {
    "steer": {
        "ppo": {"action_bias": (0.0, 0.6, -1.0), "symmetric": True},
        "sac": {"action_bias": (0.0, 0.3, -1.0)},
    },
    "multi_discrete": {
        "ppo": {
            "action_bias": (*[0.0] * 7, -1.0, 0.0, 1.0, 1.5, -1.5),
            "ent_coef": 0.005,
            "symmetric": True,
        }
    },
    "stick": {algo: {"action_bias": (0.0, 0.0, 0.0, -1.0)} for algo in ("ppo", "sac")},
}

# A picture is large, and Stable-Baselines3's CNN scales it by itself.
_PIXELS = {"normalize_observations": False, "net_arch": (64,), "learning_rate": 5e-4}
BY_OBSERVATION: dict[str, Layer] = {
    "pixels": {
        "train": {"steps": 300_000, "validation_episodes": 32},
        "ppo": _PIXELS | {"n_envs": 32, "batch_size": 128, "optimizer": "adam"},
        **{algo: _PIXELS | {"buffer_size": 50_000} for algo in ("sac", "dqn")},
    }
}
